# -*- coding: utf-8 -*-
"""Threads in each state. One blocks with the GIL in hand, so the others stay as they are."""
import ctypes
import threading
import time

from harness import background, say

SYS_GETTID = 186
holding_gil = ctypes.PyDLL(None)
tids = {}


def register():
    tids[threading.current_thread().name] = holding_gil.syscall(SYS_GETTID)


def sleep():
    register()
    time.sleep(1000)


def want_gil():
    register()
    while True:
        pass


def spin_without_gil():
    register()
    lock = ctypes.c_int()
    libc = ctypes.CDLL("libpthread.so.0")
    libc.pthread_spin_init(ctypes.byref(lock), 0)
    libc.pthread_spin_lock(ctypes.byref(lock))
    libc.pthread_spin_lock(ctypes.byref(lock))


def cpu_ticks(tid):
    with open("/proc/self/task/%d/stat" % tid) as stat:
        return int(stat.read().split(")")[-1].split()[11])


class Subclassed(threading.Thread):
    def run(self):
        vars(self)  # moves its attributes into a real dict
        sleep()


background(sleep, name="sleeper")
background(spin_without_gil, name="native")
renamed = Subclassed()
renamed.daemon = True
renamed.name = "线程 ü"
renamed.start()
register()
while len(tids) < 4 or cpu_ticks(tids["native"]) < 3:
    time.sleep(0.01)
background(want_gil, name="contender")  # last, as it would hold up the others
while len(tids) < 5:
    time.sleep(0.01)
say(tids)
holding_gil.read(0, ctypes.create_string_buffer(1), 1)
holding_gil._exit(0)
