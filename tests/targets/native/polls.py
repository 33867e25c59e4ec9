"""Waits in epoll_wait again and again, and prints how many of the waits were interrupted."""
import ctypes
import sys

library = ctypes.CDLL(sys.argv[1])
print(sum(library.wait_in_epoll() < 0 for _ in range(50)))
