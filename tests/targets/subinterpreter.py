"""Runs code in a subinterpreter, from another thread than the one that created it."""
import sys
import threading
import time

from harness import background

try:
    import _interpreters as interpreters
except ImportError:
    import _xxsubinterpreters as interpreters

SOURCE = """
import os
def inside():
    os.write(1, b"ready\\n")
    while True:
        pass
inside()
"""


def enter(interpreter):
    await_creator()  # up to 3.11 the creator would never get the GIL again
    interpreters.run_string(interpreter, SOURCE)


def creator():
    background(enter, interpreters.create(), name="visitor")
    time.sleep(1000)


def await_creator():
    while True:
        frame = sys._current_frames()[threading.main_thread().ident]
        if frame.f_code is creator.__code__ and frame.f_lineno == creator.__code__.co_firstlineno + 2:
            return
        time.sleep(0.001)


creator()
