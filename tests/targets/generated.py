"""Runs machine code of its own making, and announces it as the scenario in argv[1] asks."""
import ctypes
import mmap
import os
import select
import struct
import sys
import threading
import time

MAP = sys.argv[2] if len(sys.argv) > 2 else "/tmp/perf-%d.map" % os.getpid()
COUNT_DOWN = bytes.fromhex("48ffcf 75fb c3")  # dec rdi; jnz back; ret
CALL_RSI = bytes.fromhex("55 4889e5 ffd6 90 5d c3")  # push rbp; mov rbp, rsp; call rsi; nop; pop rbp; ret
RIGHTS = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
Counter = ctypes.CFUNCTYPE(None, ctypes.c_long)
memories = []


def place(*pieces):
    """Each piece starts 0x100 after the last."""
    memory = mmap.mmap(-1, 1 << 16, prot=RIGHTS, flags=mmap.MAP_PRIVATE)
    memory.write(b"".join(piece.ljust(0x100, b"\xcc") for piece in pieces))
    memories.append(memory)
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


def announce(text, mode="a", path=MAP):
    with open(path, mode, newline="") as file:
        file.write(text)


def ready():
    print("ready", flush=True)


def call_forever(function, *more):
    ready()
    while True:
        function(2000000000, *more)


def count_down(line="%x 6 count down\n", kind=Counter):
    base = place(COUNT_DOWN)
    announce(line % base)
    call_forever(kind(base))


def released():
    count_down()


def held():
    count_down(kind=ctypes.PYFUNCTYPE(None, ctypes.c_long))


def untidy():
    count_down("\ufeff\r\nnot a line\r\n10 zz bad\r\n  0x%X\t0x6  count down \r\n\r\n")


def half_written():
    count_down("%x 6 count d")


def million():
    announce("".join("%x 40 function %d\n" % (0x10000000 + 0x40 * i, i) for i in range(1000000)))
    count_down()


def operator():
    count_down("%x 6 ptr::operator->->get\n")


def unnamed():
    call_forever(Counter(place(COUNT_DOWN)))


def stale():
    base = place(COUNT_DOWN)
    announce("%x 6 left over\n" % base)
    os.utime(MAP, (time.time() - 3600,) * 2)
    call_forever(Counter(base))


def refused(make):
    base = place(COUNT_DOWN)
    announce("%x 6 count down\n" % base, path=MAP + ".real")
    make(MAP + ".real", MAP)
    call_forever(Counter(base))


def symlink():
    refused(os.symlink)


def hard_link():
    refused(os.link)


def fifo():
    refused(lambda _, path: os.mkfifo(path))


def foreign():
    refused(lambda real, path: (os.chown(real, 12345, 12345), os.rename(real, path)))


def between_safepoints():
    base = place(b"", COUNT_DOWN)
    announce("%x 300 a\n%x 1 a->b->c->d->e\n%x 1 a->b->c->g->h->i\n" % (base, base + 0x80, base + 0x200))
    call_forever(Counter(base + 0x100))


def between_plain_safepoints():
    base = place(b"", COUNT_DOWN)
    entries = [(0, 0x300, "a"), (0x40, 1, "a->b"), (0x80, 1, "a"), (0x200, 1, "a"), (0x240, 1, "a->b")]
    announce("".join("%x %x %s\n" % (base + offset, size, name) for offset, size, name in entries))
    call_forever(Counter(base + 0x100))


def first(counter):
    counter(10000000)


def second(counter):
    counter(10000000)


def rename_forever(write):
    """The one address is called after the function that is about to call it."""
    base = place(COUNT_DOWN)
    ready()
    while True:
        for caller in first, second:
            write("%x 6 for_%s\n" % (base, caller.__name__.ljust(6, "_")))
            caller(Counter(base))


def reused():
    rename_forever(announce)


def truncated():
    rename_forever(lambda line: announce(line, "w"))


def replaced():
    rename_forever(lambda line: (announce(line, "w", MAP + ".real"), os.rename(MAP + ".real", MAP)))


def late():
    base = place(*[COUNT_DOWN] * 200)
    ready()
    for address in range(base, base + 200 * 0x100, 0x100):
        Counter(address)(100000000)
        announce("%x 6 count down\n" % address)


def appears():
    """Has no generated code until it is told to, and then makes one long call."""
    ready()
    sys.stdin.readline()
    base = place(COUNT_DOWN)
    announce("%x 6 count down\n" % base)
    Counter(base)(1 << 60)


def appears_asleep():
    """Is busy until it is told to sleep, in the first code that it generates."""
    ready()
    while not select.select([sys.stdin], [], [], 0)[0]:
        in_python(1000000)
    base = place(CALL_RSI)
    announce("%x 9 outer\n" % base)
    ctypes.CFUNCTYPE(None, ctypes.c_long, ctypes.c_void_p)(base)(4000000000, ctypes.CDLL(None).usleep)


def through(callee):
    base = place(CALL_RSI, COUNT_DOWN)
    announce("%x 9 outer\n%x 6 inner\n" % (base, base + 0x100))
    call_forever(ctypes.CFUNCTYPE(None, ctypes.c_long, ctypes.c_void_p)(base), callee or base + 0x100)


def nested():
    through(None)


def in_python(n):
    for _ in range(n // 100):
        pass


def calls_back():
    through(Counter(in_python))


def sleeps():
    through(ctypes.CDLL(None).sleep)


def generate():
    for _ in range(100000):
        struct.pack("i", 0)


def compiles():
    ready()
    while True:
        generate()


def thirds():
    """A second of each kind of time."""
    base = place(COUNT_DOWN)
    announce("%x 6 count down\n" % base)
    ready()
    while True:
        for work in generate, lambda: Counter(base)(1000000), lambda: in_python(100000000):
            end = time.monotonic() + 1
            while time.monotonic() < end:
                work()


def dumped():
    """Announces a function and its line in a jitdump, in the directory argv[2], and moves it."""
    def record(kind, body):
        return struct.pack("IIQ", kind, 16 + len(body), 0) + body

    old, pid = place(COUNT_DOWN, COUNT_DOWN), os.getpid()
    new, size = old + 0x100, len(COUNT_DOWN)
    with open("%s/jit-%d.dump" % (sys.argv[2], pid), "w+b", buffering=0) as file:
        file.write(struct.pack("6IQQ", 0x4A695444, 1, 40, 62, 0, pid, 0, 0))
        memories.append(mmap.mmap(file.fileno(), 40, prot=mmap.PROT_READ | mmap.PROT_EXEC,
                                  flags=mmap.MAP_PRIVATE))
        file.write(record(2, struct.pack("QQQii", old, 1, old, 7, 0) + b"loop.toy\0"))
        file.write(record(0, struct.pack("II4Q", pid, pid, old, old, size, 1) + b"count down\0" + COUNT_DOWN))
        file.write(record(1, struct.pack("II5Q", pid, pid, new, old, new, size, 1)))
    call_forever(Counter(new))


def in_thread():
    threading.Thread(target=released).start()


globals()[sys.argv[1]]()
