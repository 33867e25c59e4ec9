"""Native frames: agreement with perf, and the loading of a big library. See docs/performance.md."""
import collections
import math
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Counter

from profilers import (PROFILER_CPU, PYFRAMETOP, RECORD_SECONDS, pinned, record_command, running_target,
                       stacks)

RATE, SECONDS, FUNCTIONS = 1000, 10, 10


def bare(function: str) -> str:
    """Without what perf and pyframetop spell differently."""
    function = re.sub(r"^(void|int) |\(anonymous namespace\)::|^__pyx_[a-z]+_\d+(numpy).*", r"\2", function)
    return re.split(r"[<(.@ ]", function)[0].lstrip("_").replace("memmove", "memcpy")


def our_leaves(output: Path) -> Counter[str]:
    leaves: Counter[str] = collections.Counter()
    for stack, samples in stacks("ours", output):
        leaves[bare([frame for frame in stack.split(";") if not frame.endswith("_[i]")][-1])] += samples
    return leaves


def perf_leaves(output: Path) -> Counter[str]:
    script = subprocess.check_output(["perf", "script", "-i", output, "-F", "ip,sym", "--no-inline"],
                                     text=True)
    chains = (chain.strip().splitlines() for chain in script.split("\n\n"))
    return collections.Counter(bare(chain[0].split(None, 1)[1]) for chain in chains if chain)


def record_with_both(pid: int, ours: Path, theirs: Path) -> None:
    """Over the same seconds. Both give time in the kernel to the function that entered it."""
    perf = ["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", str(RATE - 3), "-g", "--user-callchains",
            "-o", str(theirs), "-p", str(pid), "sleep", str(SECONDS)]
    record = [PYFRAMETOP, "record", "-n", "--show-plumbing", "-p", str(pid), "-r", str(RATE),
              "-d", str(SECONDS), "-o", str(ours)]
    with subprocess.Popen(pinned(PROFILER_CPU, perf)):
        subprocess.run(pinned(PROFILER_CPU, record), check=True)


def compare_with_perf(scratch: Path) -> None:
    with running_target("py313", "matrices.py") as target:
        record_with_both(target.pid, scratch / "ours.folded", scratch / "perf.data")
    ours, theirs = our_leaves(scratch / "ours.folded"), perf_leaves(scratch / "perf.data")
    our_total, their_total = sum(ours.values()), sum(theirs.values())
    print(f"\n{'leaf function':40}{'ours %':>10}{'perf %':>10}{'sigmas':>10}")
    for function, _ in (ours + theirs).most_common(FUNCTIONS):
        our_share, their_share = ours[function] / our_total, theirs[function] / their_total
        pooled = (ours[function] + theirs[function]) / (our_total + their_total)
        sigma = math.sqrt(pooled * (1 - pooled) * (1 / our_total + 1 / their_total))
        print(f"{function[:40]:40}{100 * our_share:10.2f}{100 * their_share:10.2f}"
              f"{abs(our_share - their_share) / sigma:10.1f}")


def load_big_library(scratch: Path) -> None:
    print(f"\nof {RATE * RECORD_SECONDS} ticks, in a big library")
    for tool in ("ours", "ours-native") * 2:
        with running_target("py313", "big_library.py") as target:
            command = pinned(PROFILER_CPU, record_command(tool, target.pid, RATE, scratch / "big.folded"))
            closing = subprocess.run(command, stderr=subprocess.PIPE, text=True, check=True).stderr
        print(f"{tool:20}{closing.splitlines()[-1]}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        compare_with_perf(Path(directory))
        load_big_library(Path(directory))
