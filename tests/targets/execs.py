"""usage: execs.py main|thread. Works in before(), has that thread exec this again, works in after()."""
import os
import sys
import time

from harness import background, say


def spin(seconds):
    end = time.time() + seconds
    while time.time() < end:
        pass


def before():
    spin(0.5)
    os.execv(sys.executable, [sys.executable, __file__, "again"])


def after():
    spin(0.5)


if sys.argv[1] == "again":
    after()
    sys.exit(7)
say("ready")
before() if sys.argv[1] == "main" else background(before).join()
