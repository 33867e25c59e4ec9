"""Runs machine code of its own making, and announces it as the scenario in argv[1] asks."""
import ctypes
import mmap
import os
import sys

MAP = "/tmp/perf-%d.map" % os.getpid()
COUNT_DOWN = bytes.fromhex("48ffcf 75fb c3")  # dec rdi; jnz back; ret
memory = mmap.mmap(-1, 1 << 16, prot=mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC, flags=mmap.MAP_PRIVATE)
base = ctypes.addressof(ctypes.c_char.from_buffer(memory))


def announce(text, mode="a"):
    with open(MAP, mode) as file:
        file.write(text)


def ready():
    print("ready", flush=True)


def call_forever(function):
    ready()
    while True:
        function(50000000)


def released():
    announce("%x 6 count down\n" % base)
    call_forever(ctypes.CFUNCTYPE(None, ctypes.c_long)(base))


def held():
    announce("%x 6 count down\n" % base)
    call_forever(ctypes.PYFUNCTYPE(None, ctypes.c_long)(base))


memory[:len(COUNT_DOWN)] = COUNT_DOWN
globals()[sys.argv[1]]()
