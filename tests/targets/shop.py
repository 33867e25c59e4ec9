"""One hot loop, one slow wait and a pool with nothing to do. It ends, with status 3, on a line of input."""
import sys
import threading
import time
import zlib
from concurrent.futures import ThreadPoolExecutor


def hot_loop():
    total = 0
    for number in range(100000):
        total += number * number


def 压缩(data=bytes(range(256)) * 2000):
    zlib.compress(data)


def slow_query():
    time.sleep(0.2)


def handle(*steps):
    while True:
        for step in steps:
            step()


pool = ThreadPoolExecutor(20)
all_started = threading.Barrier(20)
list(pool.map(lambda _: all_started.wait(), range(20)))
threading.Thread(target=handle, args=(hot_loop, 压缩), name="counter", daemon=True).start()
threading.Thread(target=handle, args=(slow_query,), name="clerk", daemon=True).start()
print("ready", flush=True)
print("heard", sys.stdin.readline().strip().upper())
sys.exit(3)
