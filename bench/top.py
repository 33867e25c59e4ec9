"""Measures the live view on a pseudo-terminal, beside `py-spy top`. See docs/performance.md."""
import contextlib
import fcntl
import os
import select
import statistics
import struct
import subprocess
import tempfile
import termios
import time
from typing import Callable, Dict, Iterator, List, Sequence, Tuple

from profilers import (PROFILER_CPU, PYFRAMETOP, ROOT, choose_cases, cpu_seconds, peak_megabytes, pinned,
                       program, running_target)

LINES, COLUMNS = 50, 160
WARM_SECONDS, MEASURE_SECONDS, QUIET_SECONDS = 1.2, 3, 0.15
DOWN, RIGHT, END, ESCAPE = "\033OB", "\033OC", "\033OF", "\033"
KEYS = {
    "move": [DOWN, END, "k"],
    "sort": ["s"] * 6,
    "lines": ["l", "l"],
    "open and back": ["\r", "\033OD"],
    "tree": ["2", DOWN, RIGHT],
    "flame": ["3", DOWN, "\r"],
    "threads": ["4", DOWN],
    "narrow and widen": ["\r", ESCAPE],
    "filter": ["/", "m", "e", "\177", "\177", "\r"],
}


class Terminal:
    def __init__(self, master: int, pid: int) -> None:
        self.master, self.pid = master, pid

    def read(self, seconds: float) -> bytes:
        return os.read(self.master, 1 << 16) if select.select([self.master], [], [], seconds)[0] else b""

    def wait_for(self, text: bytes) -> None:
        seen = b""
        while text not in seen:
            seen += self.read(60) or b"\0"
            assert not seen.endswith(b"\0"), f"{text!r} never came"

    def watch(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            self.read(max(end - time.monotonic(), 0))

    def percent_of_a_core(self, seconds: float) -> float:
        before = cpu_seconds(self.pid)
        self.watch(seconds)
        return 100 * (cpu_seconds(self.pid) - before) / seconds

    def answer_time(self, key: str) -> Tuple[float, float]:
        """From the key to the last byte that it causes, and the CPU time in that."""
        before = cpu_seconds(self.pid)
        start = last = time.monotonic()
        os.write(self.master, key.encode())
        while self.read(QUIET_SECONDS if last > start else 1):
            last = time.monotonic()
        return last - start, cpu_seconds(self.pid) - before


@contextlib.contextmanager
def on_terminal(command: Sequence[str]) -> Iterator[Terminal]:
    master, slave = os.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", LINES, COLUMNS, 0, 0))
    with subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave,
                          env={**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}) as process:
        try:
            yield Terminal(master, process.pid)
        finally:
            process.kill()
            os.close(master)
            os.close(slave)


def watch_once(command: List[str], figures_mark: bytes) -> Tuple[float, ...]:
    start = time.monotonic()
    with on_terminal(pinned(PROFILER_CPU, command)) as terminal:
        terminal.wait_for(figures_mark)
        first = time.monotonic() - start
        terminal.watch(WARM_SECONDS)
        return first, terminal.percent_of_a_core(MEASURE_SECONDS), peak_megabytes(terminal.pid)


def cost(workload: str, runs: int) -> None:
    """`record` samples alike and draws nothing."""
    with running_target("py313", "interrupted.py", workload, 30, 49, 0) as target, \
            tempfile.TemporaryDirectory() as scratch:
        pid = ["-p", str(target.pid)]
        tools = {
            "top": ([PYFRAMETOP, *pid], b"interrupted.py:"),
            "record": ([PYFRAMETOP, "record", *pid, "-o", f"{scratch}/run.pb.gz"], b""),
            "py-spy top": ([program("pyspy", "py-spy"), "top", *pid], b"(interrupted.py"),
        }
        results = [[watch_once(*tool) for tool in tools.values()] for _ in range(runs)]
    print(f"\n{workload + ', 50 threads':24}{'first s':>10}{'CPU %':>10}{'memory MB':>10}")
    for name, figures in zip(tools, zip(*results)):
        print(f"{name:24}" + "".join(f"{statistics.median(column):10.2f}" for column in zip(*figures)))


def keys(stacks: int, runs: int) -> None:
    with tempfile.NamedTemporaryFile() as recording:
        subprocess.run([ROOT / "build/make_recording", str(10 * stacks), str(stacks)], stdout=recording,
                       check=True)
        times: Dict[str, List[Tuple[float, float]]] = {name: [] for name in ["open the file", *KEYS]}
        for _ in range(runs):
            start = time.monotonic()
            with on_terminal(pinned(PROFILER_CPU, [PYFRAMETOP, "top", recording.name])) as terminal:
                terminal.wait_for(b"quit")
                times["open the file"].append((time.monotonic() - start, cpu_seconds(terminal.pid)))
                terminal.watch(QUIET_SECONDS)
                for name, presses in KEYS.items():
                    times[name].append(max(map(terminal.answer_time, presses)))
                memory = peak_megabytes(terminal.pid)
    print(f"\n{f'{stacks} stacks, {memory:.0f} MB':24}{'slowest key ms':>16}{'its CPU ms':>16}")
    for name, seconds in times.items():
        print(f"{name:24}" + "".join(f"{1000 * statistics.median(column):16.1f}" for column in zip(*seconds)))


def memory(runs: int) -> None:
    """Nearly every stack is new, and they come a hundred times as fast as by default."""
    with running_target("py313", "interrupted.py", "churn", 50, 0, 0) as target, \
            on_terminal(pinned(PROFILER_CPU, [PYFRAMETOP, "-p", str(target.pid), "-r", "10000"])) as terminal:
        print(f"\n{'churn at 10 kHz':24}{'peak MB':>16}{'median key ms':>16}{'slowest':>16}")
        terminal.wait_for(b"quit")
        by_line = False
        for step in range(1, 3 * runs + 1):
            waits, end = [], time.monotonic() + 5
            while time.monotonic() < end:
                terminal.watch(1)
                start = time.monotonic()
                os.write(terminal.master, b"l")
                terminal.wait_for(b"FUNC" if by_line else b"LINE")
                waits.append(1000 * (time.monotonic() - start))
                by_line = not by_line
            print(f"{f'after {5 * step} s':24}{peak_megabytes(terminal.pid):16.0f}"
                  f"{statistics.median(waits):16.1f}{max(waits):16.1f}", flush=True)


CASES: Dict[str, Callable[[int], None]] = {
    "steady": lambda runs: cost("steady", runs),
    "library": lambda runs: cost("library", runs),
    "keys": lambda runs: keys(100000, runs),
    "keys-large": lambda runs: keys(1000000, 1),
    "memory": memory,
}


def main() -> None:
    names, runs = choose_cases(__doc__, list(CASES))
    for name in names:
        CASES[name](runs)


if __name__ == "__main__":
    main()
