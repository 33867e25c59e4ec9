"""CPython's own regression tests, without pyframetop and under it. See docs/safety.md."""
import argparse
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import List, Set, Tuple
from xml.etree import ElementTree

from profilers import PYFRAMETOP

SUITES = ["test_threading", "test_signal", "test_subprocess", "test_asyncio", "test_select", "test_os"]
RATE = 1000
MOST_FAILED = 0.001

Results = Set[Tuple[str, str]]


def outcome_of(case: ElementTree.Element) -> str:
    return " ".join(part.tag for part in case if not part.tag.startswith("system")) or "ok"


def run_tests(prefix: List[str], python: str, suite: str, directory: Path) -> Tuple[Results, str]:
    """Each test's name and outcome, and standard error. No optional resource, such as the network, is on."""
    report = directory / "results.xml"
    report.unlink(missing_ok=True)
    # Unbuffered streams are the harder case: there the interpreter ignores a short write.
    done = subprocess.run([*prefix, python, "-m", "test", "--timeout", "600", "--junit-xml", report, suite],
                          cwd=directory, env={**os.environ, "PYTHONUNBUFFERED": "1"},
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if not report.exists():
        sys.exit(f"{suite} gave no results:\n{done.stdout}{done.stderr}")
    results = {(case.attrib["name"], outcome_of(case)) for case in ElementTree.parse(report).iter("testcase")}
    return results | {("exit status", str(done.returncode))}, done.stderr


def figure(summary: str, label: str) -> int:
    return int(re.findall(rf"(\d+) {label}", summary)[0])


def compare(python: str, suite: str, directory: Path, recording: Path) -> Tuple[int, int, int]:
    """Returns how many results differ, how many samples were taken, and how many of those failed."""
    alone, _ = run_tests([], python, suite, directory)
    profiler = [PYFRAMETOP, "record", "--native", "--rate", str(RATE), "-o", str(recording), "--"]
    profiled, errors = run_tests(profiler, python, suite, directory)
    summary = [line for line in errors.splitlines() if re.match(r"pyframetop: \d+ samples", line)][-1]
    passed = sum(outcome == "ok" for _, outcome in alone)
    print(f"{suite}: {len(alone) - 1} tests, of which {passed} pass by themselves\n  {summary}", flush=True)
    for name, outcome in sorted(profiled - alone):
        print(f"  only under pyframetop: {name}: {outcome}")
    unreadable, unwinds = figure(summary, "unreadable"), figure(summary, "unwinds failed")
    differing = len({name for name, _ in alone ^ profiled})
    return differing, figure(summary, "samples") + unreadable, unwinds + unreadable


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", default=SUITES, metavar="SUITE")
    parser.add_argument("--python", default="/usr/bin/python3", help="one that has its test package")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the recordings here")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        kept = (arguments.keep or Path(name)).resolve()
        counts = [compare(arguments.python, suite, Path(name), kept / f"{suite}.pb.gz")
                  for suite in arguments.suites]
    differing, samples, failed = map(sum, zip(*counts))
    print(f"{differing} results differ; {failed} of {samples} samples failed ({failed / samples:.4%})")
    sys.exit(differing > 0 or failed >= MOST_FAILED * samples)


if __name__ == "__main__":
    main()
