"""usage: sandwich.py LIBRARY LEAF   Python calls C calls Python, twice over, and then the library's LEAF."""
import ctypes
import sys

library = ctypes.PyDLL(sys.argv[1])
callback = ctypes.PYFUNCTYPE(None)
leaf = getattr(library, sys.argv[2])


def inner():
    print("ready")
    sys.stdout.flush()
    while True:
        leaf()


def plain():
    library.call_back(callback(inner))


def producer():
    yield plain()


def middle():
    for _ in producer():
        pass


def outer():
    library.call_back(callback(middle))


outer()
