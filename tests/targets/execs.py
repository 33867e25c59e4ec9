"""usage: execs.py main|thread. Works in before(), and at a line of input has that thread exec this again.
Then works in after() until its input is closed."""
import os
import sys

from harness import background, say, told_to_stop, wait_for_line


def spin():
    while not told_to_stop():
        sum(range(20000))
    wait_for_line()


def before():
    spin()
    os.execv(sys.executable, [sys.executable, __file__, "again"])


def after():
    spin()


if sys.argv[1] == "again":
    after()
    sys.exit(7)
say("ready")
before() if sys.argv[1] == "main" else background(before).join()
