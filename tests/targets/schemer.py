"""usage: schemer.py DIRECTORY   Starts as root, becomes an ordinary user, and names DIRECTORY/closed/* in
every way that it can. A thread sleeps in each DIRECTORY/lib*.so."""
import ctypes
import glob
import mmap
import os
import sys

from harness import background, say

os.chdir(sys.argv[1])
closed = os.path.abspath("closed")
functions = [ctypes.CDLL(os.path.abspath(path)).sleep_under_alloca for path in glob.glob("lib*.so")]
perf_map = "/tmp/perf-%d.map" % os.getpid()
if os.path.lexists(perf_map):
    os.remove(perf_map)
os.setgroups([])
os.setgid(12345)
os.setuid(12345)


def as_if_in(path, function):
    """Calls a function from a frame that claims that file."""
    background(exec, compile("function()", path, "exec"), {"function": function})


jitdump = "jit-%d.dump" % os.getpid()
with open(jitdump, "w+b", buffering=0) as file:
    file.write(bytes(40))
    marker = mmap.mmap(file.fileno(), 40, prot=mmap.PROT_READ | mmap.PROT_EXEC, flags=mmap.MAP_PRIVATE)
generated = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_EXEC, flags=mmap.MAP_PRIVATE)
os.remove(jitdump)
os.symlink(closed + "/jitdump", jitdump)
os.symlink(closed + "/map", perf_map)
os.symlink(closed + "/linked.py", "link.py")
sources = [closed + "/source.py", os.path.abspath("link.py"), "closed/relative.py"]
for function, path in zip(functions, sources):
    as_if_in(path, function)
say("ready")
sys.stdin.readline()
