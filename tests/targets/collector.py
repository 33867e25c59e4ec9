"""usage: collector.py busy       collects over and over, beside a thread that sleeps
          collector.py finalizer  a finalizer that the collector called sleeps, while another thread spins
"""
import gc
import sys
import time

from harness import background, say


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


if sys.argv[1] == "busy":
    heap = [[i] for i in range(200000)]
    background(lambda: time.sleep(1000))
    say("ready")
    collect_forever()
background(bystander)
collect_once()
