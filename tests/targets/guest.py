"""usage: guest.py LIBRARY HOME   Loads another CPython, and on its own thread calls into that."""
import ctypes
import os
import sys

CODE = b"import sys; sys.path.append('tests/targets'); import embedded; embedded.spin()"


def call_guest(guest):
    guest.PyRun_SimpleStringFlags(CODE, None)


os.environ["PYTHONHOME"] = sys.argv[2]
library = ctypes.CDLL(sys.argv[1], os.RTLD_DEEPBIND)
library.Py_InitializeEx(0)
call_guest(library)
