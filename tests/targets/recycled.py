"""Makes a function, runs it and frees it, over and over, so that each takes the addresses of the last.

usage: recycled.py SECONDS, the time that each one runs. Function made_N is always called by caller_N and
stands in <made N>, on line N + 2. Nothing else tells one from the next.
"""
import gc
import sys
import time

from harness import say, told_to_stop

KINDS = 7
seconds = float(sys.argv[1])
callers = {}
for number in range(KINDS):
    exec("def caller_%d(function, end): return function(end, time.time)" % number, globals(), callers)


def run_one(number):
    source = "def made_%d(end, now):\n%s    while now() < end: pass" % (number, "\n" * number)
    namespace = {}
    exec(compile(source, "<made %d>" % number, "exec"), {}, namespace)
    function = namespace.popitem()[1]
    callers["caller_%d" % number](function, time.time() + seconds)
    return id(function.__code__)


say("ready")
addresses = []
while not told_to_stop():
    addresses.append(run_one(len(addresses) % KINDS))
    if not getattr(sys, "_is_gil_enabled", lambda: True)():
        gc.collect()  # without the GIL, nothing else frees code
say("reused" if len(set(addresses)) < len(addresses) else "never reused")
