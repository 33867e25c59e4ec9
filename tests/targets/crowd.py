"""usage: crowd.py SLEEPERS [churn]. Works beside sleeping threads; with churn, starts and ends others too."""
import sys
import threading
import time

from harness import background, say, told_to_stop

never = threading.Event()


def parked():
    never.wait()


def brief():
    time.sleep(0.001)


def work():
    while not told_to_stop():
        sum(range(20000))
        for thread in [background(brief) for _ in range(8 * ("churn" in sys.argv))]:
            thread.join()


threading.stack_size(256 * 1024)
for _ in range(int(sys.argv[1])):
    background(parked)
say("ready")
work()
say("finished")
