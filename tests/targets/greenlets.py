"""Parked greenlets under gevent. Prints the stack that greenlet itself has for each."""
import gevent
import gevent.event
import greenlet

from harness import say


def through_c(event):
    return sorted([1], key=lambda _: event.wait())


def nap(seconds):
    gevent.sleep(seconds)


def stack(frame):
    return ["%s:%d" % (frame.f_code.co_name, frame.f_lineno)] + stack(frame.f_back) if frame else []


def report():
    say({each.name: stack(each.gr_frame) for each in parked})


parked = [gevent.spawn(nap, 3600) for _ in range(30)] + [gevent.spawn(through_c, gevent.event.Event())]
for number, each in enumerate(parked):
    each.name = "job-%d" % number
finished, unstarted = gevent.spawn(nap, 0), greenlet.greenlet(nap)
finished.join()
gevent.get_hub().loop.run_callback(report)
gevent.joinall(parked)
