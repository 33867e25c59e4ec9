"""How much of the CPU time of workers that live 50 ms each profiler sees, at 500 Hz."""
import subprocess
import tempfile
from pathlib import Path
from typing import List

from profilers import PYFRAMETOP, ROOT, program, stacks

RATE = 500


def launcher(tool: str, output: str) -> List[str]:
    if tool == "austin":
        return [program("austin", "austin"), "-C", "-s", "-i", str(10**6 // RATE), "-o", output]
    common = ["record", "-s", "-f", "raw", "-r", str(RATE), "-o", output]
    if tool == "ours":
        return [PYFRAMETOP, *common, "-t", "--"]
    return [program("pyspy", "py-spy"), *common, "--"]


def report(method: str, tool: str) -> None:
    target = [program("py313", "python"), str(ROOT / "bench/targets/brief_workers.py"), method]
    with tempfile.NamedTemporaryFile() as output:
        printed = subprocess.run(launcher(tool, output.name) + target, capture_output=True, text=True).stdout
        pids, work, whole = zip(*(line.split()[1:] for line in printed.splitlines() if line[:6] == "lived "))
        seen = [(stack, count) for stack, count in stacks(tool, Path(output.name))
                if any(f"process {pid}" in stack or stack.startswith(f"P{pid};") for pid in pids)]
    in_work = sum(count for stack, count in seen if ";work (" in stack or ":work:" in stack)
    of_work = in_work / RATE / sum(map(float, work))
    of_all = sum(count for _, count in seen) / RATE / sum(map(float, whole))
    print(f"{method:12}{tool:8}{of_work:16.0%}{of_all:24.0%}", flush=True)


def main() -> None:
    print(f"{'':20}{'of their work':>16}{'of all their CPU time':>24}")
    for method in ("fork", "forkserver", "spawn", "subprocess"):
        for tool in ("ours", "py_spy", "austin"):
            report(method, tool)


if __name__ == "__main__":
    main()
