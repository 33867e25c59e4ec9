"""Threads that wait for each other in the way that the argument names, beside 20 idle workers."""
import contextlib
import ctypes
import os
import socket
import sys
import threading
import time

from harness import background, say, wait_for_line

try:
    import queue
except ImportError:
    import Queue as queue

arrived = []


def meet():
    arrived.append(None)
    while len(arrived) < 2:
        time.sleep(0.001)


def cross(mine, yours):
    with mine:
        meet()
        with yours:
            pass


def start_pair(first, second, function=cross):
    background(function, first, second, name="a")
    background(function, second, first, name="b")


def rlocks():
    global left, right
    left, right = threading.RLock(), threading.RLock()
    start_pair(left, right)


def locks():
    global left, right
    left, right = threading.Lock(), threading.Lock()
    start_pair(left, right)


def wrapped():
    """One plain lock is inside a Condition, and the other behind a generator."""
    condition, lock = threading.Condition(threading.Lock()), threading.Lock()

    @contextlib.contextmanager
    def holding():
        with lock:
            yield

    background(cross, condition, holding(), name="a")
    background(cross, holding(), condition, name="b")


def logging():
    import logging
    handler, condition = logging.StreamHandler(), threading.Condition()

    def log():
        with condition:
            meet()
            handler.handle(logging.makeLogRecord({}))

    background(log, name="a")
    background(cross, handler.lock, condition, name="b")


def join():
    lock = threading.RLock()

    def parent():
        with lock:
            background(lock_it, name="b").join()

    def lock_it():
        lock.acquire()

    background(parent, name="a")


def imports():
    global left
    left = threading.RLock()
    sys.path.append(os.path.join(os.path.dirname(__file__), "stuck"))

    def import_late():
        with left:
            meet()
            __import__("takes_a_lock")

    background(import_late, name="a")
    background(lambda: __import__("takes_a_lock"), name="b")


def mutexes():
    libc = ctypes.CDLL(None)

    def cross_in_c(mine, yours):
        libc.pthread_mutex_lock(mine)
        meet()
        libc.pthread_mutex_lock(yours)

    start_pair(ctypes.create_string_buffer(64), ctypes.create_string_buffer(64), cross_in_c)


def gil():
    mutex = ctypes.create_string_buffer(64)

    def take_and_spin():
        ctypes.CDLL(None).pthread_mutex_lock(mutex)
        meet()
        while True:
            time.sleep(0.001)

    def take_with_the_gil():
        meet()
        os.write(1, b"ready\n")
        ctypes.PyDLL(None).pthread_mutex_lock(mutex)

    background(take_and_spin, name="b")
    background(take_with_the_gil, name="a")
    wait_for_line()


def timed():
    def cross_for_an_hour(mine, yours):
        with mine:
            meet()
            yours.acquire(timeout=3600)

    start_pair(threading.RLock(), threading.RLock(), cross_for_an_hour)


def let_go():
    """Thread a is inside a `with` on the lock that b waits for, but has let go of it."""
    inner, outer = threading.Lock(), threading.RLock()
    condition = threading.Condition(inner)

    def wait_inside():
        with outer, condition if "condition" in sys.argv else inner:
            arrived.append(None)
            condition.wait()

    def enter():
        with inner:
            pass

    background(wait_inside, name="a")
    meet()
    inner.acquire()
    condition.notify()
    background(enter, name="b")


def abandoned():
    lock = threading.RLock()
    background(lambda: (meet(), lock.acquire()), name="a")
    background(lock.acquire).join()
    meet()


def churn():
    """Always close to a cycle, and never in one."""
    first, second = threading.RLock(), threading.RLock()

    def take_turns(mine, yours):
        while True:
            with mine:
                time.sleep(0)
            with yours:
                time.sleep(0)

    start_pair(first, second, take_turns)


def files():
    global server, client
    server = socket.socket()
    server.bind(("127.0.0.1", 0))
    server.listen(1)
    client = socket.create_connection(server.getsockname(), timeout=3600)
    background(lambda: client.recv(1), name="a")
    background(lambda pipe: os.read(pipe[0], 1), os.pipe(), name="b")
    say("TCP 127.0.0.1:%d -> 127.0.0.1:%d" % (client.getsockname()[1], server.getsockname()[1]))


def idle(jobs):
    jobs.get()


for number in range(20):
    background(idle, queue.Queue(), name="worker-%d" % number)
globals()[sys.argv[1]]()
say("ready")
wait_for_line()
os._exit(0)
