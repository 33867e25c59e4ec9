"""JIT frames: how many samples are named and rooted, and what a sample costs. See docs/performance.md."""
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Tuple

from profilers import PROFILER_CPU, PYFRAMETOP, ROOT, pinned, running_target, stacks

RATE, SECONDS = 1000, 2
GENERATED = r"_\[j]|unknown jit|unwind failed"
TRACE = r"<module>;main(_\[j])?;loop_\[[ji]](;leaf_\[i])?"
MAPPED = r"<module>;\w+;count_down;call_forever;count down_\[j]"
# Name, environment, script and arguments, the right stack.
CASES = [
    ("3.14, JIT off", "py314", ["traces.py", "loop"], r"<module>;main;loop(;leaf)?"),
    ("CPython 3.13", "py313", ["traces.py", "loop"], TRACE),
    ("CPython 3.14", "py314", ["traces.py", "loop"], TRACE),
    ("CPython 3.15", "py315", ["traces.py", "loop"], TRACE),
    ("Pyjion", "pyjion", ["traces.py", "loop", "pyjion"], r"<module>;main_\[j];loop_\[j](;leaf_\[j])?"),
    ("numba", "py313", ["kernels.py", "released"], r"<module>;main;released_\[j]"),
    ("perf map", "py314", ["generated.py", "released"], MAPPED),
    ("a million lines", "py314", ["generated.py", "million"], MAPPED),
]


def run_for_cpu(*arguments: str) -> Tuple[float, str]:
    """Its CPU time in seconds, and its standard error."""
    with subprocess.Popen(pinned(PROFILER_CPU, [PYFRAMETOP, *arguments]), stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True) as profiler:
        assert profiler.stderr
        summary = profiler.stderr.read()
        usage = os.wait4(profiler.pid, 0)[2]
    return usage.ru_utime + usage.ru_stime, summary


def measure(pid: int, right: str, output: Path) -> str:
    record = ["record", "-p", str(pid), "-r", str(RATE), "-o", str(output), "-d"]
    fixed, _ = run_for_cpu(*record, "0.2")
    cpu, summary = run_for_cpu(*record, str(SECONDS + 0.2))
    named = [(re.sub(r" \([^ ;]+\)", "", stack), count) for stack, count in stacks("ours", output)]
    total = sum(count for _, count in named)
    generated = sum(count for stack, count in named if re.search(GENERATED, stack))
    good = sum(count for stack, count in named if re.fullmatch(right, stack))
    paused = float(re.findall(r"paused ([\d.]+)%", summary)[0]) / 100 * (SECONDS + 0.2)
    start = time.perf_counter()
    run_for_cpu("dump", "-p", str(pid))
    dump = time.perf_counter() - start
    return (f"{total} | {generated} | {good / (generated or total):.2%} | {paused / total * 1e6:.0f} us | "
            f"{(cpu - fixed) / (RATE * SECONDS) * 1e6:.0f} us | {dump * 1e3:.0f} ms")


def main() -> None:
    print("| Target | Samples | In generated code | Right | Pause | CPU | `dump` |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, environment, (script, *arguments), right in CASES:
            os.environ["PYTHON_JIT"] = str(int(name.startswith("CPython")))
            with running_target(environment, str(ROOT / "tests/targets" / script), *arguments) as target:
                print(f"| {name} | {measure(target.pid, right, Path(scratch) / 'out.folded')} |", flush=True)
                Path(f"/tmp/perf-{target.pid}.map").unlink(missing_ok=True)


if __name__ == "__main__":
    main()
