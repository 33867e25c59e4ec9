"""Usage: impostor.py self|child PATH...

Gives up root, itself or in a child, then runs code that claims to come from each PATH.
"""
import os
import sys
import time

if sys.argv[1] == "child" and os.fork():
    os.wait()
    sys.exit()
os.setgroups([])
os.setgid(12345)
os.setuid(12345)
for path in sys.argv[2:]:
    scope = {"time": time, "end": time.monotonic() + 0.7}
    exec(compile("while time.monotonic() < end: pass", path, "exec"), scope)
