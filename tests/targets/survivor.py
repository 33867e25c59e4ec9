"""Two threads work in bursts, one with the GIL and one without. The main thread obeys a command a line:

check    waits until each worker has gone on, and prints how many SIGRTMIN have come
churn    from now on, starts and ends short threads
sink     has a third thread sit in vfork until its child is killed, and prints that thread's id
surface  waits until that thread is back
exec     starts this program again
"""
import ctypes
import fcntl
import mmap
import os
import queue
import signal
import sys
import time
import zlib

from harness import background, say

CLONE_VFORK, F_SETPIPE_SZ = 0x4000, 1031
DATA = os.urandom(1 << 14)
libc = ctypes.CDLL(None)
rounds = {}
dives, surfaced = queue.Queue(), queue.Queue()


def spin():
    end = time.monotonic() + 0.0003
    while time.monotonic() < end:
        pass


def squeeze():
    zlib.compress(DATA)


def brief():
    time.sleep(0.001)


def churn():
    for thread in [background(brief) for _ in range(8)]:
        thread.join()


def repeat(work):
    while True:
        work()
        rounds[work] = rounds.get(work, 0) + 1
        time.sleep(0.001)


def dive():
    """Copying the page tables keeps it running in the kernel for a while, where it cannot stop."""
    ballast = mmap.mmap(-1, 32 << 20, mmap.MAP_PRIVATE)
    ballast.madvise(mmap.MADV_NOHUGEPAGE)
    ballast[::4096] = bytes(len(ballast) // 4096)
    stack = ctypes.create_string_buffer(1 << 16)
    top = ctypes.c_void_p(ctypes.addressof(stack) + len(stack) - 64)
    while dives.get():
        os.waitpid(libc.clone(libc.sleep, top, CLONE_VFORK | signal.SIGCHLD, 60), 0)
        surfaced.put(True)


def count_signals(seen=[0]):
    """The C handler writes a byte for each, and real-time signals never merge."""
    try:
        seen[0] += len(os.read(source, 1 << 20))
    except BlockingIOError:
        pass
    return seen[0]


def check():
    before = dict(rounds)
    while len(rounds) < 2 or any(rounds[work] == before[work] for work in before):
        time.sleep(0.0005)
    say(str(count_signals()))


source, sink = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
fcntl.fcntl(sink, F_SETPIPE_SZ, 1 << 20)
signal.signal(signal.SIGRTMIN, lambda *_: None)
signal.set_wakeup_fd(sink)
background(repeat, spin)
background(repeat, squeeze)
diver = None
check()
for command in map(str.strip, sys.stdin):
    if command == "check":
        check()
    elif command == "churn":
        background(repeat, churn)
    elif command == "sink":
        diver = diver or background(dive)
        dives.put(True)
        say(str(diver.native_id))
    elif command == "surface":
        say(str(surfaced.get()))
    elif command == "exec":
        os.execv(sys.executable, [sys.executable, __file__])
os._exit(0)
