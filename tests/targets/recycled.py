"""Makes a function, runs it and frees it, over and over, so that each takes the addresses of the last.

usage: recycled.py SECONDS CALLS: how long each one runs, and in how many calls. With many, one function takes
each code in turn, and 3.11 gives it a version. Function made_N is always called by caller_N and stands in
<made N>, on line N + 2. Nothing else tells one from the next.
"""
import gc
import sys
import time

from harness import say, told_to_stop

KINDS = 7
seconds, calls = float(sys.argv[1]), int(sys.argv[2])
callers = {}
for number in range(KINDS):
    exec("def caller_%d(function, end): return function(end, time.time)" % number, globals(), callers)


def host():
    pass


def run_one(number):
    source = "def made_%d(end, now):\n%s    while now() < end: pass" % (number, "\n" * number)
    namespace = {}
    exec(compile(source, "<made %d>" % number, "exec"), {}, namespace)
    function = namespace.popitem()[1]
    if calls > 1:
        host.__code__, function = function.__code__, host
    caller = callers["caller_%d" % number]
    for _ in range(calls):
        caller(function, time.time() + seconds / calls)
    address = id(function.__code__)
    host.__code__ = run_one.__code__
    return address


say("ready")
addresses = []
while not told_to_stop():
    addresses.append(run_one(len(addresses) % KINDS))
    if not getattr(sys, "_is_gil_enabled", lambda: True)():
        gc.collect()  # without the GIL, nothing else frees code
say("reused" if len(set(addresses)) < len(addresses) else "never reused")
