"""Measures the sampler beside its peers and the ptrace floor. docs/performance.md explains the figures."""
import json
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, Dict, List, NamedTuple

from profilers import (PROFILER_CPU, PYFRAMETOP, RECORD_SECONDS, choose_cases, cpu_seconds, peak_megabytes,
                       pinned, program, running_target, stacks, start_profiler)

WARM_SECONDS, MEASURE_SECONDS = 1.2, 2
Figures = Dict[str, float]


class Case(NamedTuple):
    measure: Callable[["Case", str, Path], Figures]
    tools: str
    workload: str = "steady"
    python: str = "py313"
    rate: int = 1000
    sleepers: int = 0

    def python_for(self, tool: str) -> str:
        return "py315" if tool.startswith("tachyon") else self.python


def cost(case: Case, tool: str, output: Path) -> Figures:
    with running_target(case.python_for(tool), "interrupted.py", case.workload, 50, case.sleepers,
                        MEASURE_SECONDS) as target:
        assert target.stdout
        profiler = start_profiler(tool, target.pid, case.rate, output)
        time.sleep(WARM_SECONDS)
        cpu_before, start = cpu_seconds(profiler.pid), time.monotonic()
        print(file=target.stdin, flush=True)
        gaps = sorted(json.loads(target.stdout.readline()))
        cpu_share = (cpu_seconds(profiler.pid) - cpu_before) / (time.monotonic() - start)
        memory = peak_megabytes(profiler.pid)
        printed = profiler.communicate()[0]
    if tool == "floor":
        samples = int(printed)
    else:
        samples = sum(count for stack, count in stacks(tool, output) if "busy_thread" in stack)
    rate = max(samples, 1) / RECORD_SECONDS
    return {
        "rate Hz": rate,
        "pause us": statistics.median(gaps[-max(1, int(rate * MEASURE_SECONDS)):]) / 1e3,
        "CPU us": cpu_share / rate * 1e6,
        "memory MB": memory,
    }


def truth(case: Case, tool: str, output: Path) -> Figures:
    with running_target(case.python_for(tool), "two_chains.py") as target:
        start_profiler(tool, target.pid, case.rate, output).communicate()
    possible = [["main"] + [f"{chain}{i + 1}" for i in range(depth)] for chain in "ab" for depth in range(4)]
    total = impossible = 0
    for stack, samples in stacks(tool, output):
        total += samples
        impossible += samples * (re.findall(r"(?<![\w/])(main|[ab][123])(?=[ :])", stack) not in possible)
    return {"kept %": 100 * total / (case.rate * RECORD_SECONDS),
            "impossible %": 100 * impossible / max(total, 1)}


def dump(case: Case, tool: str, output: Path) -> Figures:
    name, *flags = tool.split("-")
    times = []
    with running_target(case.python, "interrupted.py", case.workload, 30, case.sleepers, 0) as target:
        dumper = PYFRAMETOP if name == "ours" else program("pyspy", "py-spy")
        command = [dumper, "dump", "-p", str(target.pid), *(f"--{flag}" for flag in flags)]
        for _ in range(30):
            start = time.monotonic()
            subprocess.run(pinned(PROFILER_CPU, command), stdout=subprocess.DEVNULL, check=True)
            times.append(time.monotonic() - start)
    return {"ms": statistics.median(times) * 1e3}


PEERS = "ours floor py_spy austin tachyon tachyon-blocking"
CASES = {
    "truth": Case(truth, "ours ours-nonblocking py_spy py_spy-nonblocking austin tachyon"),
    "steady": Case(cost, PEERS),
    "churn": Case(cost, PEERS, "churn"),
    **{workload: Case(cost, "ours floor austin tachyon", workload)
       for workload in ("generators", "through-c", "threads", "library")},
    "3.12": Case(cost, "ours floor austin", "churn", "py312"),
    "3.11": Case(cost, "ours floor austin", "churn", "py311"),
    "3.10-steady": Case(cost, "ours floor py_spy austin", "steady", "py310"),
    "3.10": Case(cost, "ours floor py_spy austin", "churn", "py310"),
    "sleepers": Case(cost, "ours floor tachyon", rate=100, sleepers=200),
    "flat-out": Case(cost, "ours-nonblocking tachyon", "churn", rate=1000000),
    "dump": Case(dump, "ours py_spy"),
    **{f"native-{workload}": Case(cost, "ours-native floor py_spy-native", workload)
       for workload in ("steady", "churn", "through-c")},
    "native-dump": Case(dump, "ours-native py_spy-native"),
}


def report(name: str, case: Case, runs: int) -> None:
    """Tools take turns, so that a change in the machine's speed meets them all."""
    results: Dict[str, List[Figures]] = {tool: [] for tool in case.tools.split()}
    for _ in range(runs):
        for tool, figures in results.items():
            with tempfile.TemporaryDirectory() as scratch:
                figures.append(case.measure(case, tool, Path(scratch, "profile")))
    columns = list(next(iter(results.values()))[0])
    print(f"\n{name:20}" + "".join(f"{column:>14}" for column in columns))
    for tool, figures in results.items():
        medians = (statistics.median(run[column] for run in figures) for column in columns)
        print(f"{tool:20}" + "".join(f"{median:14.2f}" for median in medians), flush=True)


def main() -> None:
    names, runs = choose_cases(__doc__, list(CASES))
    for name in names:
        report(name, CASES[name], runs)


if __name__ == "__main__":
    main()
