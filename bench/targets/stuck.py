"""usage: stuck.py threads|tasks|greenlets|megabytes COUNT. It prints a line when it is ready.

With threads, the main one spins, and answers each line of input with its longest recent interruption.
"""
import asyncio
import importlib
import select
import sys
import threading
import time
from typing import Callable

kind, count = sys.argv[1], int(sys.argv[2])


def nested(levels: int, leaf: Callable[[], object]) -> object:
    return nested(levels - 1, leaf) if levels else leaf()


def spin() -> None:
    print(flush=True)
    while True:
        longest, last = 0, time.perf_counter_ns()
        while not select.select([0], [], [], 0)[0]:
            for _ in range(5000):
                now = time.perf_counter_ns()
                longest, last = max(longest, now - last), now
        sys.stdin.readline()
        print(longest, flush=True)


async def handle(levels: int) -> None:
    await (handle(levels - 1) if levels else asyncio.sleep(3600))


async def serve() -> None:
    asyncio.get_running_loop().call_later(0.5, lambda: print(flush=True))
    await asyncio.gather(*(handle(number % 4) for number in range(count)))


def start_threads(number: int) -> None:
    for _ in range(number):
        threading.Thread(target=nested, args=(10, threading.Event().wait), daemon=True).start()


if kind == "tasks":
    asyncio.run(serve())
elif kind == "greenlets":
    gevent = importlib.import_module("gevent")
    gevent.spawn_later(0.5, lambda: print(flush=True))
    gevent.joinall([gevent.spawn(nested, 3, lambda: gevent.sleep(3600)) for _ in range(count)])
elif kind == "threads":
    start_threads(count)
    nested(30, spin)
else:
    ballast = [b"x" * (1 << 20) for _ in range(count)]
    start_threads(4)
    print(flush=True)
    sys.stdin.read()
