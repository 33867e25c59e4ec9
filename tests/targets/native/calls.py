"""usage: calls.py LIBRARY FUNCTION...   Calls the library's functions in turn, for ever."""
import ctypes
import sys


def drive(functions):
    print("ready")
    sys.stdout.flush()
    while True:
        for function in functions:
            function()


library = ctypes.CDLL(sys.argv[1])
drive([getattr(library, name) for name in sys.argv[2:]])
