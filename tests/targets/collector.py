"""usage: collector.py busy       collects over and over, beside a thread that sleeps
          collector.py finalizer  a finalizer that the collector called sleeps, while another thread spins
          collector.py outlasted  one that it did not call sleeps on after the collection, which a line ends
"""
import gc
import sys
import time

from harness import background, say, wait_for_line


class Slow(object):
    def __del__(self):
        say("ready")
        time.sleep(1000)


def collect_forever():
    while True:
        gc.collect()


def bystander():
    while True:
        pass


def collect_once():
    cycle = [Slow()]
    cycle.append(cycle)
    del cycle
    gc.collect()


def collect_beside():
    gc.callbacks.append(lambda phase, _: phase == "start" and (background(Slow), wait_for_line()))
    gc.collect()


def rest():
    time.sleep(1000)


if sys.argv[1] == "outlasted":
    gc.disable()
    collect_beside()
    rest()
if sys.argv[1] == "busy":
    heap = [[i] for i in range(200000)]
    background(lambda: time.sleep(1000))
    say("ready")
    collect_forever()
background(bystander)
collect_once()
