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
from top import on_terminal

RECORD_SECONDS, WARM_SECONDS, MEASURE_SECONDS = 3, 1, 1.5
TURNS, TURN_SECONDS = 40, 0.05
RUNS = 15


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
                            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, process_group=0)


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
        printed = profiler.communicate(timeout=10)[0]
    except subprocess.TimeoutExpired:
        profiler.kill()
        printed = profiler.communicate()[0]
    ticks = sum(count for stack, count in stacks(tool, target.output) if "metronome" in stack)
    if tool == "floor":
        ticks = int(printed or 0)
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
    profiler.communicate()
    losses = [100 * (off - on) / statistics.mean(speeds[signal.SIGTSTP]) for off, on in zip(*speeds.values())]
    return f"{statistics.mean(losses):.1f}% ±{statistics.stdev(losses) / TURNS ** 0.5:.1f}"


def run_time(command: List[str]) -> float:
    times: List[float] = []
    while len(times) < RUNS and sum(times) < 2:
        started = time.monotonic()
        if subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode:
            return float("inf")
        times.append(time.monotonic() - started)
    return statistics.median(times) * 1e3


def py_spy(command: str, case: Case, target: Target) -> List[str]:
    flags = ["--subprocesses"] * ("subprocesses" in case.peers)
    return [program("pyspy", "py-spy"), command, "-p", str(target.pid), *flags]


def ratio(ours: float, peer: float) -> str:
    return f"{ours / peer:7.2f}" if peer < float("inf") else "no peer"


def compare_records(label: str, tools: List[str], target: Target, rate: int) -> None:
    costs = {tool: cost(tool, target, rate) for tool in tools}
    cells = "  ".join(f"{tool} {cpu:.0f} us at {reached:.0f} Hz" for tool, (cpu, reached) in costs.items())
    ours, *peers = (cpu for tool, (cpu, _) in costs.items() if tool != "floor")
    print(f"  {label:10}{ratio(ours, min(peers))}  {cells}", flush=True)


def share_of_a_core(command: List[str]) -> float:
    with on_terminal(command) as terminal:
        terminal.watch(WARM_SECONDS)
        percent = terminal.percent_of_a_core(MEASURE_SECONDS)
        has_ended = os.waitid(os.P_PID, terminal.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    return float("inf") if has_ended else percent


def compare_tops(case: Case, target: Target) -> None:
    ours = share_of_a_core([PYFRAMETOP, "top", "-p", str(target.pid)])
    peer = share_of_a_core(py_spy("top", case, target))
    print(f"  {'top':10}{ratio(ours, peer)}  ours {ours:.1f}% of a core  peer {peer:.1f}%", flush=True)


def time_files(target: Target) -> None:
    """No peer does these jobs."""
    snapshot, recording, page = (f"{target.output}.{suffix}" for suffix in ("json", "pb.gz", "html"))
    before = sum(os.times()[2:4])
    subprocess.run([PYFRAMETOP, "snapshot", "-p", str(target.pid), "-d", str(RECORD_SECONDS), "-o", snapshot,
                    "--recording", recording], stderr=subprocess.DEVNULL, check=True)
    percent = 100 * (sum(os.times()[2:4]) - before) / RECORD_SECONDS
    report = run_time([PYFRAMETOP, "report", recording, "-o", page])
    diff = run_time([PYFRAMETOP, "diff", snapshot, snapshot])
    print(f"  files     snapshot {percent:.0f}% of a core  report {report:.0f} ms  diff {diff:.0f} ms")


def compare_dumps(case: Case, target: Target) -> None:
    ours = run_time([PYFRAMETOP, "dump", "-p", str(target.pid)])
    peer = run_time(py_spy("dump", case, target))
    print(f"  {'dump':10}{ratio(ours, peer)}  ours {ours:.1f} ms  peer {peer:.1f} ms", flush=True)


def report(name: str, scale: int, steps: List[str]) -> None:
    case = CASES[name]
    first, *_ = peers = case.peers.split()
    print(f"{name}, {scale} times the usual size", flush=True)
    with running(name, scale) as target:
        for rate in (100, 1000):
            if str(rate) in steps:
                compare_records(f"{rate} Hz", ["ours", "floor", *peers], target, rate)
        if "native" in steps:
            compare_records("native", ["ours-native", f"{first}-native"], target, 100)
        if "dump" in steps:
            compare_dumps(case, target)
        if "top" in steps:
            compare_tops(case, target)
        if "files" in steps:
            time_files(target)
        if "slowdown" in steps and name != "idle-workers":
            print(f"  slowdown  {slowdown(target, 100)} at 100 Hz, {slowdown(target, 1000)} at 1 kHz")


def main() -> None:
    steps = ["100", "1000", "native", "dump", "top", "files", "slowdown"]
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
