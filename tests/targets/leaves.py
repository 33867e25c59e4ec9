"""usage: leaves.py main|thread exit|kill|exec. Two threads work; at a line of input, the one named leaves.

It ends with status 7, or by SIGKILL. After the exec it says "again", and works until its input is closed.
"""
import os
import signal
import sys
import time
import zlib

from harness import background, say, told_to_stop, wait_for_line

DATA = os.urandom(1 << 13)
who, how = sys.argv[1:]


def squeeze():
    while True:
        zlib.compress(DATA)
        time.sleep(0.0005)


def work():
    while not told_to_stop(0.0005):
        sum(range(10000))
    wait_for_line()


def before():
    work()
    if how == "exec":
        os.execv(sys.executable, [sys.executable, "-S", __file__, "main", "again"])
    if how == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    os._exit(7)


def after():
    say("again")
    work()
    os._exit(7)


if how == "again":
    after()
say("ready")
background(squeeze if who == "main" else before)
before() if who == "main" else squeeze()
