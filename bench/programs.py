"""Each command on real programs, beside the peers, with no core pinned. See docs/performance.md."""
import argparse
import contextlib
import os
import signal
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Callable, Dict, Iterator, List, NamedTuple, Tuple

from profilers import PYFRAMETOP, ROOT, cpu_seconds, program, record_command, stacks

RECORD_SECONDS, WARM_SECONDS, MEASURE_SECONDS = 3, 1, 1.5
TURNS, TURN_SECONDS = 40, 0.05
DUMPS = 5


class Case(NamedTuple):
    python: str
    peers: str


CASES = {
    "flask": Case("apps", "py_spy-subprocesses austin-children"),
    "idle-workers": Case("apps", "py_spy-subprocesses austin-children"),
    "pytest": Case("apps", "py_spy austin"),
    "asyncio": Case("py313", "py_spy austin"),
    "numba": Case("py313", "py_spy austin"),
    "free-threaded": Case("py313t", "py_spy austin"),
    "threads": Case("py313", "py_spy austin"),
}


class Target(NamedTuple):
    pid: int
    work_done: Callable[[], int]
    output: Path


@contextlib.contextmanager
def running(name: str, scale: int) -> Iterator[Target]:
    with tempfile.TemporaryDirectory() as scratch:
        counters, python = Path(scratch, "counters"), program(CASES[name].python, "python")
        counters.write_bytes(bytes(4096))
        command = [python, str(ROOT / "bench/targets/applications.py"), name, str(scale), str(counters)]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
                              start_new_session=True) as target:
            try:
                assert target.stdout and target.stdout.readline()
                time.sleep(2)
                yield Target(target.pid, lambda: sum(memoryview(counters.read_bytes()).cast("Q")),
                             Path(scratch, "profile"))
            finally:
                os.killpg(target.pid, signal.SIGKILL)


def start(tool: str, target: Target, rate: int, seconds: int) -> "subprocess.Popen[bytes]":
    target.output.unlink(missing_ok=True)
    return subprocess.Popen(record_command(tool, target.pid, rate, target.output, seconds),
                            stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, process_group=0)


def cost(tool: str, target: Target, rate: int) -> Tuple[float, float]:
    """The profiler's CPU time for each tick, in microseconds, and the ticks that it makes a second."""
    profiler = start(tool, target, rate, RECORD_SECONDS)
    time.sleep(WARM_SECONDS)
    before, started = cpu_seconds(profiler.pid), time.monotonic()
    time.sleep(MEASURE_SECONDS)
    share = (cpu_seconds(profiler.pid) - before) / (time.monotonic() - started)
    time.sleep(RECORD_SECONDS - WARM_SECONDS - MEASURE_SECONDS)
    if tool.startswith("py_spy"):
        profiler.send_signal(signal.SIGINT)
    try:
        profiler.wait(10)
    except subprocess.TimeoutExpired:
        profiler.kill()
        profiler.wait()
    ticks = sum(count for stack, count in stacks(tool, target.output) if "metronome" in stack)
    return (share * RECORD_SECONDS / ticks * 1e6, ticks / RECORD_SECONDS) if ticks else (float("inf"), 0)


def slowdown(target: Target, rate: int) -> str:
    """The profiler is suspended and continued in quick turns, as the machine's speed drifts by more."""
    profiler = start("ours", target, rate, 600)
    speeds: Dict[int, List[float]] = {signal.SIGTSTP: [], signal.SIGCONT: []}
    time.sleep(WARM_SECONDS)
    for _ in range(TURNS):
        for number, seen in speeds.items():
            profiler.send_signal(number)
            time.sleep(TURN_SECONDS / 5)
            before, started = target.work_done(), time.monotonic()
            time.sleep(TURN_SECONDS)
            seen.append((target.work_done() - before) / (time.monotonic() - started))
    profiler.terminate()
    profiler.wait()
    losses = [100 * (off - on) / statistics.mean(speeds[signal.SIGTSTP]) for off, on in zip(*speeds.values())]
    return f"{statistics.mean(losses):.1f}% ±{statistics.stdev(losses) / TURNS ** 0.5:.1f}"


def dump_time(command: List[str]) -> float:
    times: List[float] = []
    while len(times) < DUMPS and sum(times) < 2:
        started = time.monotonic()
        if subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode:
            return float("inf")
        times.append(time.monotonic() - started)
    return statistics.median(times) * 1e3


def ratio(ours: float, peer: float) -> str:
    return f"{ours / peer:7.2f}" if peer < float("inf") else "no peer"


def compare_records(label: str, tools: List[str], target: Target, rate: int) -> None:
    costs = {tool: cost(tool, target, rate) for tool in tools}
    cells = "  ".join(f"{tool} {cpu:.0f} us at {reached:.0f} Hz" for tool, (cpu, reached) in costs.items())
    ours, *peers = (cpu for cpu, _ in costs.values())
    print(f"  {label:10}{ratio(ours, min(peers))}  {cells}", flush=True)


def compare_dumps(case: Case, target: Target) -> None:
    pid, flags = str(target.pid), ["--subprocesses"] * ("subprocesses" in case.peers)
    ours = dump_time([PYFRAMETOP, "dump", "-p", pid])
    peer = dump_time([program("pyspy", "py-spy"), "dump", "-p", pid, *flags])
    print(f"  {'dump':10}{ratio(ours, peer)}  ours {ours:.1f} ms  peer {peer:.1f} ms", flush=True)


def report(name: str, scale: int, steps: List[str]) -> None:
    case = CASES[name]
    first, *_ = peers = case.peers.split()
    print(f"{name}, {scale} times the usual size", flush=True)
    with running(name, scale) as target:
        for rate in (100, 1000):
            if str(rate) in steps:
                compare_records(f"{rate} Hz", ["ours", *peers], target, rate)
        if "native" in steps:
            compare_records("native", ["ours-native", f"{first}-native"], target, 100)
        if "dump" in steps:
            compare_dumps(case, target)
        if "slowdown" in steps and name != "idle-workers":
            print(f"  slowdown  {slowdown(target, 100)} at 100 Hz, {slowdown(target, 1000)} at 1 kHz")


def main() -> None:
    steps = ["100", "1000", "native", "dump", "slowdown"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--scales", nargs="+", type=int, default=[1, 10])
    parser.add_argument("--steps", nargs="+", choices=steps, default=steps)
    args = parser.parse_args()
    for name in args.programs:
        for scale in args.scales:
            report(name, scale, args.steps)


if __name__ == "__main__":
    main()
