"""usage: moves_on.py LIBRARY   Spins in one function until it gets a line, then for a while in another."""
import ctypes
import select
import sys
import time

library = ctypes.CDLL(sys.argv[1])


def second():
    until = time.process_time() + 1
    while time.process_time() < until:
        library.spin_hidden()


print("ready", flush=True)
while not select.select([0], [], [], 0)[0]:
    library.spin_inlined()
second()
print("done", flush=True)
sys.stdin.read()
