"""Real programs for the benchmark of `check`: gated.py PROGRAM [--slowed].

Each has one library function that takes about a tenth of its time. With --slowed, some calls of that function
are made twice, so that it takes about 25% longer and the extra time lies where its time always does.
"""
import argparse
import importlib
import itertools
import shutil
import sys
import tempfile
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any, Callable


def run_pytest() -> None:
    """The test suite of toolz, four times over, with nothing cached."""
    suite = Path(str(importlib.import_module("toolz").__file__)).parent / "tests"
    with tempfile.TemporaryDirectory() as directory:
        for test, copy in itertools.product(suite.glob("test_*.py"), range(4)):
            shutil.copy(test, Path(directory, f"{test.stem}_{copy}.py"))
        sys.exit(importlib.import_module("pytest").main(["-q", "-p", "no:cacheprovider", directory]))


def run_docutils() -> None:
    """Python's own help topics, from reStructuredText to HTML."""
    publish = importlib.import_module("docutils.core").publish_string
    for name in sorted(topics) * 5:
        publish(topics[name], writer_name="html", settings_overrides={"report_level": 5, "halt_level": 5})


def run_yaml() -> None:
    """The same topics as lists of lines, written and read by PyYAML's own Python code."""
    yaml = importlib.import_module("yaml")
    for name in sorted(topics) * 3:
        text = yaml.safe_dump({name: topics[name].splitlines()})
        yaml.safe_load(text)
        yaml.compose(text)


# The program, the module and name of its function, and how many calls in 32 are repeated. A repeated call
# finds the caches warm, so a function that touches much memory needs more than 8.
PROGRAMS: dict[str, tuple[Callable[[], None], str, str, int]] = {
    "pytest": (run_pytest, "ast", "copy_location", 10),
    "docutils": (run_docutils, "docutils.frontend", "OptionParser.__init__", 10),
    "yaml": (run_yaml, "yaml.emitter", "Emitter.analyze_scalar", 9),
}


def wrap(module: str, name: str, repeated: int) -> None:
    """The unchanged program gets the wrapper too, so that only the repeated calls differ."""
    *classes, attribute = name.split(".")
    owner = importlib.import_module(module)
    for part in classes:
        owner = getattr(owner, part)
    function = getattr(owner, attribute)
    repeats = itertools.cycle([(call + 1) * repeated % 32 < repeated for call in range(32)])

    def wrapper(*args: Any, **kwargs: Any) -> Any:
        if next(repeats):
            function(*args, **kwargs)
        return function(*args, **kwargs)

    setattr(owner, attribute, wrapper)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", choices=PROGRAMS)
    parser.add_argument("--slowed", action="store_true")
    args = parser.parse_args()
    run, module, name, repeated = PROGRAMS[args.program]
    sys.dont_write_bytecode = True
    wrap(module, name, repeated if args.slowed else 0)
    run()


if __name__ == "__main__":
    main()
