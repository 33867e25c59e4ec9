# -*- coding: utf-8 -*-
"""Holds a worker at one place after another, and prints its stack as sys._current_frames() has it.

usage: oracle.py places    the places are calls of park(), in every kind of code
       oracle.py anywhere  a timer stops it; the frames of the handler are left out
A line of input moves on to the next place. The last line printed is "done".
"""
import contextlib
import difflib
import dis
import functools
import json
import signal
import sys
import threading
import time
import types

from harness import background, say, wait_for_line

arrived, proceed = threading.Semaphore(0), threading.Lock()
proceed.acquire()


def park(result=None):
    arrived.release()
    proceed.acquire()
    return result


def decorated(function):
    @functools.wraps(function)
    def wrapper(*arguments):
        return function(*arguments)
    return wrapper


class Outer(object):
    """A docstring that looks like code:
def method(self):
    """

    class Inner(object):
        @decorated
        @decorated
        def method(self):
            def local():
                park()
            local()

    def __init__(self):
        park()

    @property
    def attribute(self):
        return park()

    def __getitem__(self, key):
        return park()


def calls_over_lines():
    max(
        park(1),
        min(2,
            park(3)),

        4,
    )
    return (Outer()
            .attribute,
            Outer.Inner()
            .method())


def generators():
    def inner():
        try:
            yield park()
        except KeyError:
            yield park()

    running = inner()
    for _ in running:
        running.throw(KeyError)
    return sum(park(1)
               for _ in range(2))


def comprehensions():
    return ([park()
             for _ in range(1)
             if park(True)],
            {key: park() for key in "k"},
            sorted([1], key=lambda item: park(item)))


@contextlib.contextmanager
def managed():
    try:
        yield park()
    finally:
        park()


def handlers():
    with managed():
        try:
            raise ValueError(park())
        except park(ValueError):
            park()
        finally:
            park()


def specialized():
    """Warm code runs other instructions, and calls without leaving the eval loop."""
    class Warm(object):
        def __init__(self, now):
            if now:
                park()

        def __getitem__(self, now):
            if now:
                park()

    for i in range(3000):
        Warm(i == 2999)[i == 2999]


def run_source(source, name):
    namespace = {"park": park, "types": types}
    exec(compile(source, name, "exec"), namespace)
    return namespace["run"]()


def thousands_of_lines():
    lines = ["def run():"]
    for i in range(4000):
        lines.append("    park()" if i % 997 == 0 else "    x = [%d, park, %d]" % (i, i))
    lines += [""] * 700 + ["    park(" + "\n" * 300 + "park())", "    x = [" + "x, " * 200 + "park()]"]
    run_source("\n".join(lines), "<long>")


MODERN = u"""
@types.coroutine
def suspend():
    yield park()

async def items():
    yield await suspend()

async def \u51fd\u6570_caf\xe9():
    async for _ in items():
        await suspend()
    park()

def delegate():
    yield from \u51fd\u6570_caf\xe9().__await__()

def run():
    list(delegate())
"""


def visit_places():
    for scenario in (calls_over_lines, generators, comprehensions, handlers, specialized, thousands_of_lines):
        scenario()
    if sys.version_info[0] > 2:
        run_source(MODERN, u"<m\u00f6dern \U0001F40D>")
    park()


def compiled_names(code, names):
    """From 3.3 to 3.10 the compiler loads each function's qualified name right after its code."""
    constants = [step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_CONST"]
    for inner, name in zip(constants, constants[1:]):
        if isinstance(inner, types.CodeType):
            names[inner.co_name, inner.co_firstlineno] = name
            compiled_names(inner, names)
    return names


def qualified_name(code, files={}):
    """None if this interpreter cannot say."""
    if hasattr(code, "co_qualname"):
        return code.co_qualname
    if sys.version_info[0] == 2 or code.co_filename.startswith("<"):
        return None
    if code.co_filename not in files:
        with open(code.co_filename, "rb") as source:
            files[code.co_filename] = compiled_names(compile(source.read(), "", "exec"), {})
    return files[code.co_filename].get((code.co_name, code.co_firstlineno), code.co_name)


def describe(frame):
    frames = []
    while frame:
        code = frame.f_code
        frames.append({"name": code.co_name, "qualified": qualified_name(code), "file": code.co_filename,
                       "line": frame.f_lineno, "lasti": frame.f_lasti})
        frame = frame.f_back
    return frames


def report_places():
    worker = background(visit_places, name="worker")
    while arrived.acquire():
        before, frames = None, describe(sys._current_frames()[worker.ident])
        # It is parked once it has reached the second line of park() and stays there.
        while frames != before or frames[0]["line"] != park.__code__.co_firstlineno + 2:
            time.sleep(0.002)
            before, frames = frames, describe(sys._current_frames()[worker.ident])
        say(frames)
        wait_for_line()
        if frames[1]["name"] == "visit_places":
            return
        proceed.release()


def report_anywhere():
    """A signal handler runs between any two instructions at which the interpreter could switch threads."""
    remaining = [40]

    def report(_, frame):
        say(describe(frame))
        wait_for_line()
        remaining[0] -= 1
        if remaining[0]:
            signal.setitimer(signal.ITIMER_REAL, 0.003)

    def work():
        with open(difflib.__file__.rstrip("c")) as source:
            text = source.read().splitlines()
        signal.setitimer(signal.ITIMER_REAL, 0.003)
        while remaining[0]:
            json.dumps(list(difflib.ndiff(text[:20], text[3:25][::-1])), indent=1)

    threading.current_thread().name = "worker"
    signal.signal(signal.SIGALRM, report)
    work()


say("ready")
report_places() if sys.argv[1] == "places" else report_anywhere()
say("done")
wait_for_line()
