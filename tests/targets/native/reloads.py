"""Loads each of two libraries in turn, prints where, spins in it until it gets a line and unloads it."""
import _ctypes
import ctypes
import os
import select
import sys


def spin(path):
    library = ctypes.CDLL(path)
    print(hex(ctypes.cast(library.spin_inlined, ctypes.c_void_p).value), flush=True)
    while not select.select([0], [], [], 0)[0]:
        library.spin_inlined()
    os.read(0, 1)
    _ctypes.dlclose(library._handle)


def first():
    spin(sys.argv[1])


def second():
    spin(sys.argv[2])


first()
second()
