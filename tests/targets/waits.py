"""A thread in each of the waits that a ptrace stop would break. No signal is ever sent.

Prints, for each, how often it failed with EINTR and how often it timed out.
"""
import ctypes
import errno
import os
import socket
import struct

from harness import background, say, wait_for_line

libc = ctypes.CDLL(None, use_errno=True)
space = ctypes.create_string_buffer(256)
timeout = struct.pack("ll", 0, 100 * 10 ** 6)
quiet, peer = socket.socketpair()
quiet.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, struct.pack("ll", 0, 100 * 10 ** 3))
unsent_signal = struct.pack("Q120x", 1 << 11)
epoll = libc.epoll_create1(0)
semaphore = libc.semget(0, 1, 0o600)
WAITS = {
    "epoll_wait": lambda: libc.epoll_wait(epoll, space, 1, 100),
    "sigtimedwait": lambda: libc.sigtimedwait(unsent_signal, None, timeout),
    "recv": lambda: libc.recv(quiet.fileno(), space, 1, 0),
    "semtimedop": lambda: libc.semtimedop(semaphore, struct.pack("Hhh", 0, -1, 0), 1, timeout),
    "poll": lambda: libc.poll(None, 0, 100),
    "nanosleep": lambda: libc.nanosleep(timeout, None),
}
seen = dict((name, {"eintr": 0, "timeouts": 0}) for name in WAITS)


def repeat(name):
    while True:
        interrupted = WAITS[name]() < 0 and ctypes.get_errno() == errno.EINTR
        seen[name]["eintr" if interrupted else "timeouts"] += 1


for wait in WAITS:
    background(repeat, wait)
say("ready")
wait_for_line()
say({"eintr": sum(counts["eintr"] for counts in seen.values()),
     "fewest_timeouts": min(counts["timeouts"] for counts in seen.values())})
libc.semctl(semaphore, 0, 0)
os._exit(0)
