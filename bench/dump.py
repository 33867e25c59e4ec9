"""Times dump on large targets and a large core. docs/performance.md explains the figures."""
import argparse
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, Dict, List, Optional

from profilers import PROFILER_CPU, PYFRAMETOP, pinned, program, running_target

RUNS = 5
Commands = Dict[str, List[str]]


def compare(title: str, commands: Commands, held_ms: Optional[Callable[[], float]] = None) -> None:
    """Tools take turns. `held_ms` gives the target's longest interruption since it was last called."""
    figures: Dict[str, Dict[str, List[float]]] = {tool: {} for tool in commands}
    for _ in range(RUNS):
        for tool, command in commands.items():
            if held_ms:
                held_ms()
            start = time.monotonic()
            done = subprocess.run(pinned(PROFILER_CPU, ["time", "-f", "%M", *command]),
                                  capture_output=True, check=True)
            run = {"ms": (time.monotonic() - start) * 1e3, "MB": int(done.stderr.split()[-1]) / 1024,
                   "lines": done.stdout.count(b"\n"), **({"held ms": held_ms()} if held_ms else {})}
            for column, figure in run.items():
                figures[tool].setdefault(column, []).append(figure)
    print(f"\n{title:28}" + "".join(f"{column:>12}" for column in figures["ours"]))
    for tool, columns in figures.items():
        medians = (statistics.median(runs) for runs in columns.values())
        print(f"{tool:28}" + "".join(f"{median:12.2f}" for median in medians), flush=True)


def ours(target: List[str], *flags: str) -> Commands:
    return {f"ours {flag}".strip(): [PYFRAMETOP, "dump", *target, *flag.split()] for flag in ("", *flags)}


def threads(scale: int) -> None:
    with running_target("py313", "stuck.py", "threads", 1000 * scale) as target:
        def held_ms() -> float:
            assert target.stdin and target.stdout
            print(file=target.stdin, flush=True)
            return int(target.stdout.readline()) / 1e6

        pid = ["-p", str(target.pid)]
        peer = {"py-spy": [program("pyspy", "py-spy"), "dump", *pid], "nothing, for 50 ms": ["sleep", "0.05"]}
        compare(f"{1000 * scale} threads", {**ours(pid, "--json", "--locals"), **peer}, held_ms)


def tasks(scale: int) -> None:
    with running_target("py314", "stuck.py", "tasks", 10000 * scale) as target:
        peer = {"asyncio ps": [program("py314", "python"), "-m", "asyncio", "ps", str(target.pid)]}
        compare(f"{10000 * scale} tasks",
                {**ours(["-p", str(target.pid)], "--json"), **(peer if scale == 1 else {})})


def greenlets(scale: int) -> None:
    with running_target("loops314", "stuck.py", "greenlets", 10000 * scale) as target:
        compare(f"{10000 * scale} greenlets", ours(["-p", str(target.pid)]))


def core(scale: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        with running_target("py313", "stuck.py", "megabytes", 2048 * scale) as target:
            subprocess.run(["gcore", "-o", f"{scratch}/core", str(target.pid)],
                           capture_output=True, check=True)
        file = str(next(Path(scratch).iterdir()))
        peer = [program("pystack", "pystack"), "core", file, program("py313", "python")]
        peers = {"pystack": peer, "pystack --native-all": [*peer, "--native-all"]}
        compare(f"{2 * scale} GB core", {**ours(["--core", file], "--native"), **peers})


def main() -> None:
    cases = {case.__name__: case for case in (threads, tasks, greenlets, core)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(cases)}; all by default")
    parser.add_argument("--scale", type=int, default=1, help="make the targets this many times larger")
    arguments = parser.parse_args()
    for name in arguments.cases or cases:
        if name not in cases:
            parser.error(f"no case is called {name}")
        cases[name](arguments.scale)


if __name__ == "__main__":
    main()
