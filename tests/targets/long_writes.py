"""Writes blocks into a pipe that, after a line of input, drains slowly. A stop would make a write return
early; counts those."""
import os
import time

from harness import background, say, told_to_stop, wait_for_line

BLOCK = b"x" * (1 << 18)
source, sink = os.pipe()


def drain():
    wait_for_line()
    while os.read(source, 1 << 16):
        time.sleep(0.001)


background(drain)
writes = short = 0
say("ready")
while not told_to_stop():
    writes += 1
    short += os.write(sink, BLOCK) != len(BLOCK)
say({"writes": writes, "short": short})
os._exit(0)
