"""Overflows a small C stack: a thread's if the argument is "thread", else the main one."""
import resource
import sys
import threading

SIZE = 1 << 19


def descend(item):
    return list(map(descend, [item]))


sys.setrecursionlimit(10 ** 7)
if sys.argv[1] == "thread":
    threading.stack_size(SIZE)
    threading.Thread(target=descend, args=(0,), name="deep").start()
else:
    threading.current_thread().name = "deep"
    resource.setrlimit(resource.RLIMIT_STACK, (SIZE, SIZE))
    descend(0)
