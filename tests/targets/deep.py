"""usage: deep.py DEPTH. Waits in bottom() under DEPTH frames of dive()."""
import sys
import threading

from harness import say, wait_for_line


def bottom():
    say("ready")
    wait_for_line()


def dive(levels):
    return dive(levels - 1) if levels > 1 else bottom()


def top():
    dive(int(sys.argv[1]))


sys.setrecursionlimit(10 ** 6)
threading.stack_size(512 << 20)
threading.Thread(target=top).start()
