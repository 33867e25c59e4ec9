"""Runs code in a subinterpreter, from another thread than the one that created it."""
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
    time.sleep(0.1)  # up to 3.11 the creator would never get the GIL again
    interpreters.run_string(interpreter, SOURCE)


def creator():
    background(enter, interpreters.create(), name="visitor")
    time.sleep(1000)


creator()
