"""Loads each of two libraries in turn, prints where, spins in it for a moment and unloads it."""
import _ctypes
import ctypes
import sys
import time


def spin(path):
    library = ctypes.CDLL(path)
    print(hex(ctypes.cast(library.spin_inlined, ctypes.c_void_p).value))
    until = time.time() + 0.4
    while time.time() < until:
        library.spin_inlined()
    _ctypes.dlclose(library._handle)


def first():
    spin(sys.argv[1])


def second():
    spin(sys.argv[2])


time.sleep(0.2)
first()
second()
