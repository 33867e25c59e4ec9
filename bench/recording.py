#!/usr/bin/env python3
"""What writing a recording adds to the CPU per sample, and whether memory stays flat.

`top` is the baseline: it samples in the same way and writes nothing until the end.
"""
import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WARM_SECONDS = 1.5


def cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(file.read_text().split()[0]) for file in threads) / 1e9


def resident_mb(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) * 1024 / 1e6


def measure(command: list[str], seconds: float) -> tuple[float, float, float]:
    """Microseconds of CPU a tick, and the memory in MB halfway and at the end."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as profiler:
        time.sleep(WARM_SECONDS)
        before = cpu_seconds(profiler.pid)
        memory = []
        for _ in range(2):
            time.sleep(seconds / 2)
            memory.append(resident_mb(profiler.pid))
        used = cpu_seconds(profiler.pid) - before
        profiler.terminate()
        rate = int(re.findall(r"at (\d+) Hz", profiler.communicate()[1])[0])
    return used / seconds / rate * 1e6, memory[0], memory[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default=str(ROOT / "build/pyframetop"))
    parser.add_argument("--workload", default="churn", help="one of targets/interrupted.py")
    parser.add_argument("--sleepers", default="0")
    parser.add_argument("--rate", default="1000")
    parser.add_argument("--seconds", type=float, default=3)
    parser.add_argument("--runs", type=int, default=5, help="interleaved; medians are printed")
    args = parser.parse_args()

    script = str(ROOT / "bench/targets/interrupted.py")
    program = [sys.executable, script, args.workload, "50", args.sleepers, "0"]
    with tempfile.TemporaryDirectory() as scratch, subprocess.Popen(
        ["taskset", "-c", "0", *program], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as target:
        try:
            assert target.stdout
            target.stdout.readline()
            recording = Path(scratch, "run.pb.gz")
            profiler = ["taskset", "-c", "1", args.binary]
            sampling = ["-p", str(target.pid), "-r", args.rate, "--idle"]
            commands = [[*profiler, "top", *sampling], [*profiler, "record", *sampling, "-o", str(recording)]]
            runs = [[measure(command, args.seconds) for command in commands] for _ in range(args.runs)]
        finally:
            target.kill()
        print(f"{'':10}{'CPU us':>10}{'MB halfway':>12}{'MB at end':>12}")
        for name, figures in zip(["top", "record"], zip(*runs)):
            cpu, halfway, end = map(statistics.median, zip(*figures))
            print(f"{name:10}{cpu:10.1f}{halfway:12.1f}{end:12.1f}")
        print(f"record / top: {statistics.median(record[0] / top[0] for top, record in runs):.2f}")
        print(f"recording: {recording.stat().st_size / (args.seconds + WARM_SECONDS):.0f} bytes a second")


if __name__ == "__main__":
    main()
