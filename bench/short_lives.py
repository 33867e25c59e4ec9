"""How much of the CPU time of workers that live 50 ms each profiler sees, at 500 Hz."""
import subprocess
import tempfile
from pathlib import Path

from profilers import PYFRAMETOP, ROOT, program, stacks

RATE = 500


def main() -> None:
    print(f"{'':20}{'of their work':>16}{'of all their CPU time':>24}")
    for method in ("fork", "forkserver", "spawn", "subprocess"):
        for tool in ("ours", "py_spy", "austin"):
            with tempfile.NamedTemporaryFile() as output:
                command = {
                    "ours": [PYFRAMETOP, "record", "-r", str(RATE), "-t", "-f", "folded", "-o", output.name, "--"],
                    "py_spy": [program("pyspy", "py-spy"), "record", "-s", "-r", str(RATE), "-f", "raw",
                               "-o", output.name, "--"],
                    "austin": [program("austin", "austin"), "-C", "-s", "-i", str(10**6 // RATE), "-o", output.name],
                }[tool] + [program("py313", "python"), str(ROOT / "bench/targets/short_lives.py"), method]
                printed = subprocess.run(command, capture_output=True, text=True).stdout
                lives = [line.split()[1:] for line in printed.splitlines() if line.startswith("lived ")]
                seen = [(stack, count) for stack, count in stacks(tool, Path(output.name))
                        if any(f"process {pid}" in stack or stack.startswith(f"P{pid};") for pid, _, _ in lives)]
            of_work = sum(count for stack, count in seen if "work" in stack) / sum(float(life[1]) for life in lives)
            of_all = sum(count for _, count in seen) / sum(float(life[2]) for life in lives)
            print(f"{method:12}{tool:8}{of_work / RATE:16.0%}{of_all / RATE:24.0%}", flush=True)


if __name__ == "__main__":
    main()
