#!/usr/bin/env python3
"""How often `pyframetop check` raises a false alarm, how often it catches a regression, and how fast it is.

Gathers pools of single runs of real programs, unchanged and slowed, and compares sets of five from them.
"""
import argparse
import contextlib
import itertools
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any, Iterator

ROOT = Path(__file__).resolve().parent.parent
SLOWED = {
    "pytest": "copy_location (ast.py)",
    "docutils": "OptionParser.__init__ (docutils/frontend.py)",
    "yaml": "Emitter.analyze_scalar (yaml/emitter.py)",
}
RUNS = 5
# Computes and sweeps the caches in bursts of random length.
NEIGHBOUR = """
import random, time
memory = bytes(64 << 20)
while True:
    end = time.monotonic() + random.expovariate(2)
    while time.monotonic() < end:
        memory.count(1), sum(range(100000))
    time.sleep(random.expovariate(4))
"""

Runs = tuple[Path, ...]


@contextlib.contextmanager
def neighbours(count: int) -> Iterator[None]:
    processes = [subprocess.Popen([sys.executable, "-c", NEIGHBOUR]) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def gather(args: argparse.Namespace, pool: Path) -> None:
    """In each round every program runs unchanged, and in every other round slowed too. Resumes a pool."""
    pool.mkdir(parents=True, exist_ok=True)
    for turn, program, kind in itertools.product(range(args.rounds), args.programs, ["same", "slowed"]):
        path = pool / f"{program}-{kind}-{turn:03}.json"
        if path.exists() or (kind == "slowed" and turn % 2):
            continue
        target = ["/usr/bin/python3", ROOT / "bench/targets/gated.py", program]
        command = [args.pyframetop, "snapshot", "-o", path, "--", *target, *["--slowed"] * (kind == "slowed")]
        subprocess.run(command, check=True, capture_output=True)


def sets_of(runs: list[Path], chance: random.Random) -> list[Runs]:
    """Every stretch of consecutive runs, which share the machine's mood, and as many random sets."""
    stretches = [tuple(runs[i:i + RUNS]) for i in range(len(runs) - RUNS + 1)]
    return sorted({*stretches, *(tuple(sorted(chance.sample(runs, RUNS))) for _ in stretches)})


def compare(args: argparse.Namespace, olds: list[Runs], news: list[Runs], scratch: Path) -> list[Any]:
    """The results of `check` for some pairs of sets that have no run in common."""
    def joined(runs: Runs) -> Path:
        path = scratch / f"{hash(runs)}.json"
        if not path.exists():
            command = [args.pyframetop, "snapshot", "-o", path, *(f"--from={run}" for run in runs)]
            subprocess.run(command, check=True, capture_output=True)
        return path

    pairs = [(old, new) for old in olds for new in news if not {*old} & {*new}]
    chosen = random.Random(args.seed).sample(pairs, min(len(pairs), args.comparisons))
    commands = ([args.pyframetop, "check", "--json", joined(old), joined(new)] for old, new in chosen)
    return [json.loads(subprocess.run(command, capture_output=True).stdout) for command in commands]


def share_of(runs: list[Path], function: str) -> float:
    snapshots = [json.loads(run.read_text()) for run in runs]
    return float(sum(snapshot["functions"][function]["total_cpu"][0] for snapshot in snapshots)
                 / sum(snapshot["runs"][0]["cpu"] for snapshot in snapshots))


def describe(runs: list[Path], function: str) -> str:
    snapshots = [json.loads(run.read_text()) for run in runs]
    cpu = [snapshot["runs"][0]["cpu"] for snapshot in snapshots]
    elapsed = statistics.mean(snapshot["runs"][0]["elapsed"] for snapshot in snapshots)
    mean = statistics.mean(cpu)
    return (f"{len(runs)} runs of {mean / 1000:.1f} s CPU (±{statistics.stdev(cpu) / mean:.0%}) "
            f"in {elapsed / 1000:.1f} s, share {share_of(runs, function):.1%}")


def report(args: argparse.Namespace, program: str, old_pool: Path, new_pool: Path, scratch: Path) -> None:
    chance = random.Random(args.seed)
    patterns = [(old_pool, "same"), (new_pool, "same"), (new_pool, "slowed")]
    runs = [sorted(pool.glob(f"{program}-{kind}-*.json")) for pool, kind in patterns]
    olds, sames, sloweds = (sets_of(each, chance) for each in runs)
    same, slowed = (share_of(each, SLOWED[program]) for each in runs[1:])
    print(f"{program}, {old_pool.name} against {new_pool.name}")
    print(f"  same    {describe(runs[1], SLOWED[program])}\n  slowed  {describe(runs[2], SLOWED[program])}")
    print(f"  which is {slowed / (1 - slowed) / (same / (1 - same)) - 1:.0%} slower, against the rest")

    results = compare(args, olds, sames, scratch)
    verdicts = Counter(result["verdict"] for result in results)
    print(f"  of {len(results)}: false alarms {verdicts['fail']}, inconclusive {verdicts['inconclusive']}")
    blamed = Counter(row["function"] for result in results for row in result["regressions"])
    for function, count in blamed.items():
        print(f"    {count} for {function}")

    results = compare(args, olds, sloweds, scratch)
    verdicts = Counter(result["verdict"] for result in results)
    found = [result["regressions"] for result in results]
    named = sum(any(row["function"] == SLOWED[program] for row in rows) for rows in found)
    on_path = sum(any(SLOWED[program] in row["path"] for row in rows) for rows in found)
    print(f"  of {len(results)}: caught {verdicts['fail']}, named {named}, on the path shown {on_path}, "
          f"inconclusive {verdicts['inconclusive']}, passed {verdicts['pass']}", flush=True)
    blamed = Counter(row["function"] for rows in found for row in rows if row["function"] != SLOWED[program])
    for function, count in blamed.most_common(3):
        print(f"    {count} for {function}")


def write_large(path: Path, functions: int, chance: random.Random) -> None:
    def times() -> list[int]:
        return [round(chance.gauss(100, 10)) for _ in range(RUNS)]

    keys = [f"Class{i}.method (package/module{i // 20}.py)" for i in range(functions)]
    rows = {key: {"own_cpu": times(), "total_cpu": times(), "callers": {keys[i // 2]: 60, keys[i // 3]: 40}}
            for i, key in enumerate(keys)}
    run = dict.fromkeys(["elapsed", "cpu", "cpu_samples", "wall", "wall_samples"], 100 * functions)
    path.write_text(json.dumps({"format": "pyframetop snapshot", "version": 1, "runs": [run] * RUNS,
                                "functions": rows, "tree": []}))


def time_check(args: argparse.Namespace, functions: int, scratch: Path) -> None:
    chance = random.Random(args.seed)
    paths = [scratch / "old.json", scratch / "new.json"]
    for path in paths:
        write_large(path, functions, chance)
    times = []
    for _ in range(5):
        started = time.monotonic()
        subprocess.run([args.pyframetop, "check", *paths], check=True, capture_output=True)
        times.append(time.monotonic() - started)
    print(f"check on {functions:,} functions: {statistics.median(times):.3f} s")


def main() -> None:
    steps = ["calm", "noisy", "rates", "speed"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", nargs="+", choices=steps, default=steps)
    parser.add_argument("--pyframetop", type=Path, default=ROOT / "build/pyframetop")
    parser.add_argument("--pools", type=Path, default=ROOT / "build/pools", help="kept from run to run")
    parser.add_argument("--programs", nargs="+", choices=SLOWED, default=list(SLOWED))
    parser.add_argument("--rounds", type=int, default=30)
    parser.add_argument("--neighbours", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--comparisons", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    calm, noisy = args.pools / "calm", args.pools / "noisy"

    if "calm" in args.steps:
        gather(args, calm)
    if "noisy" in args.steps:
        with neighbours(args.neighbours):
            gather(args, noisy)
    with tempfile.TemporaryDirectory() as scratch:
        for old, new in [(calm, calm), (noisy, noisy), (calm, noisy)]:
            for program in args.programs if "rates" in args.steps and old.exists() and new.exists() else []:
                report(args, program, old, new, Path(scratch))
        for functions in [10_000, 100_000] if "speed" in args.steps else []:
            time_check(args, functions, Path(scratch))


if __name__ == "__main__":
    main()
