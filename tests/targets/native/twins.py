"""Two chains that alternate quickly and reuse frames: a;call_back;a_leaf and b;b_middle;b_leaf."""
import ctypes
import sys

library = ctypes.PyDLL(sys.argv[1])


def a_leaf():
    return 1


def a(function=ctypes.PYFUNCTYPE(None)(a_leaf)):
    library.call_back(function)


def b_leaf():
    library.recurse(-1)


def b_middle():
    b_leaf()


def b():
    b_middle()


print("ready")
sys.stdout.flush()
while True:
    a()
    b()
