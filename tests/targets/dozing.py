"""Spins and sleeps by turns, so that stops land as it enters epoll_wait. Counts the EINTRs."""
import ctypes
import errno
import time

from harness import say, told_to_stop

libc = ctypes.CDLL(None, use_errno=True)
epoll, space = libc.epoll_create1(0), ctypes.create_string_buffer(64)
waits = interrupted = 0
say("ready")
while not told_to_stop():
    end = time.time() + 0.0002
    while time.time() < end:
        pass
    waits += 1
    interrupted += libc.epoll_wait(epoll, space, 1, 1) < 0 and ctypes.get_errno() == errno.EINTR
say({"waits": waits, "eintr": interrupted})
