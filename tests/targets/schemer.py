"""usage: schemer.py DIRECTORY   Starts as root, becomes an ordinary user, and names DIRECTORY/closed/* in
every way that it can. It runs spin_inlined() of each DIRECTORY/lib*.so in a thread."""
import ctypes
import glob
import mmap
import os
import sys

from harness import background, say

os.chdir(sys.argv[1])
closed = os.path.abspath("closed")
functions = [ctypes.CDLL(os.path.abspath(path)).spin_inlined for path in glob.glob("lib*.so")]
os.setgroups([])
os.setgid(12345)
os.setuid(12345)


def forever(function):
    while True:
        function()


def as_if_in(path, function):
    """Calls a function again and again, from a frame that claims that file."""
    background(exec, compile("forever(function)", path, "exec"), {"forever": forever, "function": function})


jitdump = "jit-%d.dump" % os.getpid()
with open(jitdump, "w+b", buffering=0) as file:
    file.write(bytes(40))
    marker = mmap.mmap(file.fileno(), 40, prot=mmap.PROT_READ | mmap.PROT_EXEC, flags=mmap.MAP_PRIVATE)
generated = mmap.mmap(-1, 4096, prot=mmap.PROT_READ | mmap.PROT_EXEC, flags=mmap.MAP_PRIVATE)
os.remove(jitdump)
os.symlink(closed + "/jitdump", jitdump)
os.symlink(closed + "/map", "/tmp/perf-%d.map" % os.getpid())
os.symlink(closed + "/linked.py", "link.py")
sources = [closed + "/source.py", os.path.abspath("link.py"), "closed/relative.py"]
for function, path in zip(functions, sources):
    as_if_in(path, function)
say("ready")
sys.stdin.readline()
