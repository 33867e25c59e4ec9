"""How to run pyframetop, its peers and the ptrace floor on the same target, and read what they write."""
import argparse
import contextlib
import functools
import re
import signal
import subprocess
import threading
import time
from pathlib import Path
from typing import Iterator, List, Sequence, Tuple

ROOT = Path(__file__).resolve().parent.parent
PYFRAMETOP = str(ROOT / "build/pyframetop")
RECORD_SECONDS = 4
TARGET_CPU, PROFILER_CPU = 0, 1


def choose_cases(description: str, names: List[str]) -> Tuple[List[str], int]:
    """The cases that the command line names, and how often to run each."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(names)}; all by default")
    parser.add_argument("--runs", type=int, default=3, help="medians are printed")
    arguments = parser.parse_args()
    for name in set(arguments.cases) - set(names):
        parser.error(f"no case is called {name}")
    return arguments.cases or names, arguments.runs


@functools.lru_cache(maxsize=None)
def program(environment: str, name: str) -> str:
    prefix = subprocess.check_output([ROOT / "tools/conda-env", environment], text=True).strip()
    return f"{prefix}/bin/{name}"


def pinned(cpu: int, command: Sequence[str]) -> List[str]:
    return ["taskset", "-c", str(cpu), *command]


def record_command(tool: str, pid: int, rate: int, output: Path, seconds: int = RECORD_SECONDS) -> List[str]:
    """A tool is a name and maybe flags: "ours", "ours-nonblocking", "py_spy-native", "tachyon-blocking"."""
    name, *flags = tool.split("-")
    common = ["-r", str(rate), "-d", str(seconds), "-o", str(output), *(f"--{flag}" for flag in flags)]
    if name == "ours":
        return [PYFRAMETOP, "record", "-p", str(pid), "--idle", "-f", "folded", *common]
    if name == "py_spy":
        return [program("pyspy", "py-spy"), "record", "-p", str(pid), "--idle", "-f", "raw", *common]
    if name == "tachyon":
        return [program("py315", "python"), "-m", "profiling.sampling", "attach", "-a",
                "--collapsed", *common, str(pid)]
    if name == "austin":
        return [program("austin", "austin"), "-p", str(pid), "-i", str(max(1, 10**6 // rate)),
                "-x", str(seconds), "-o", str(output), *(f"--{flag}" for flag in flags)]
    return [str(ROOT / "build/floor"), str(pid), str(rate), str(seconds)]


def start_profiler(tool: str, pid: int, rate: int, output: Path) -> "subprocess.Popen[str]":
    profiler = subprocess.Popen(pinned(PROFILER_CPU, record_command(tool, pid, rate, output)),
                                stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    if tool.startswith("py_spy"):  # its duration is a count of samples, so it runs on when it falls behind
        threading.Timer(RECORD_SECONDS, profiler.send_signal, [signal.SIGINT]).start()
    return profiler


@contextlib.contextmanager
def running_target(python: str, script: str, *arguments: object) -> Iterator["subprocess.Popen[str]"]:
    """The script prints a line when it is ready."""
    command = [program(python, "python"), str(ROOT / "bench/targets" / script), *map(str, arguments)]
    with subprocess.Popen(pinned(TARGET_CPU, command), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as target:
        try:
            assert target.stdout and target.stdout.readline()
            yield target
        finally:
            target.kill()


def stacks(tool: str, output: Path) -> Iterator[Tuple[str, int]]:
    """Each stack with its samples. Austin writes a line a sample; the others write counts."""
    for line in output.read_text(errors="replace").splitlines() if output.exists() else []:
        if line and not line.startswith("#"):
            stack, _, count = line.rpartition(" ")
            yield stack, 1 if tool.startswith("austin") else int(count)


def cpu_seconds(pid: int) -> float:
    """By the process's CPU clock, whose id is made as in clock_getcpuclockid(3)."""
    return time.clock_gettime(~pid << 3 | 2)


def peak_megabytes(pid: int) -> float:
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0
