#!/usr/bin/env python3
"""Time `pyframetop report` on a large recording, to every format, beside `go tool pprof -top`."""
import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FORMATS = "text folded flamegraph html pprof speedscope firefox chrometrace callgrind".split()


def measure(command: list[str], output: Path, runs: int) -> tuple[float, float, float]:
    """The least CPU time in seconds, peak memory in MB, and the size of the output in MB."""
    times = []
    for _ in range(runs):
        with output.open("wb") as out:
            process = subprocess.Popen(command, stdout=out)
            _, status, usage = os.wait4(process.pid, 0)
            times.append(usage.ru_utime + usage.ru_stime)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            sys.exit(f"{command[0]} failed")
    return min(times), usage.ru_maxrss * 1024 / 1e6, output.stat().st_size / 1e6


def find_pprof() -> str:
    """The program itself, so that building it is not timed."""
    prefix = subprocess.check_output([ROOT / "tools/conda-env", "go"], text=True).strip()
    return subprocess.check_output([f"{prefix}/bin/go", "tool", "-n", "pprof"], text=True).strip()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("readers", nargs="*", default=[*FORMATS, "go"], help="formats, and 'go' for the peer")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--samples", type=int, default=1_000_000)
    parser.add_argument("--stacks", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=1)
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        recording, output = Path(scratch, "large.pb.gz"), Path(scratch, "output")
        make = [str(args.build / "make_recording"), str(args.samples), str(args.stacks), str(args.seed)]
        size = measure(make, recording, 1)[2]
        print(f"{args.samples:,} samples, {args.stacks:,} stacks, {size:.0f} MB")
        print(f"{'':20}{'CPU s':>10}{'peak MB':>10}{'output MB':>10}")
        for reader in args.readers:
            if reader == "go":
                name, command = "go tool pprof -top", [find_pprof(), "-top", str(recording)]
            else:
                name, command = reader, [f"{args.build}/pyframetop", "report", str(recording), "-f", reader]
            seconds, peak, written = measure(command, output, args.runs)
            print(f"{name:20}{seconds:10.2f}{peak:10.0f}{written:10.1f}", flush=True)


if __name__ == "__main__":
    main()
