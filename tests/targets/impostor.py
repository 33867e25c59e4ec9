"""Usage: impostor.py PATH... Gives up root, then runs code that claims to come from each PATH."""
import os
import sys
import time

os.setgroups([])
os.setgid(12345)
os.setuid(12345)
for path in sys.argv[1:]:
    scope = {"time": time, "end": time.monotonic() + 0.7}
    exec(compile("while time.monotonic() < end: pass", path, "exec"), scope)
