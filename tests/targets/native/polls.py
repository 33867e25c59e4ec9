"""Waits in epoll_wait until its input is closed, and prints how many of the waits were interrupted."""
import ctypes
import select
import sys

library = ctypes.CDLL(sys.argv[1])
interrupted = 0
print("ready", flush=True)
while not select.select([0], [], [], 0)[0]:
    interrupted += library.wait_in_epoll() < 0
print(interrupted)
