"""Work for CPython's own JIT and for Pyjion. argv[1] names the workload; argv[2], if given, is "pyjion"."""
import os
import sys
import time


def leaf(x):
    a = x * 3
    return a + a % 7


def loop(n):
    total = 0
    for i in range(n):
        if i % 3:
            total += leaf(i)
        else:
            total -= i * i
    return total


def helper(n):
    """Nearly all of its time goes to C code that its loop calls."""
    big = 7**300
    for i in range(n):
        big * big


def grow(n):
    """In 3.14 the code that appends keeps a flag in the low byte of the frame pointer."""
    for i in range(n):
        [].append(i)
        [].append(i)


def key(x):
    return loop(20000)


def callback(n):
    """Calls back into Python through C, once its own loop is hot."""
    for i in range(n):
        max((i,), key=key if i == 15000 else abs)


def sleeper(n):
    """Falls asleep in a callback, under its own hot loop."""
    for i in range(n):
        list(map(nap, (i,)))


def nap(i):
    if i == 19000:
        print("asleep", flush=True)
        time.sleep(3600)


def fresh(n):
    """Keeps the compiler busy."""
    body = "".join("        t += i * %d\n" % k for k in range(30))
    scope = {}
    exec("def f(n):\n    t = 0\n    for i in range(n):\n%s" % body, scope)
    scope["f"](10 if len(sys.argv) > 2 else 4200)


def main():
    work = globals()[sys.argv[1]]
    if work is not sleeper:
        work(20000)
    print("ready", flush=True)
    while True:
        work(20000)


if len(sys.argv) > 2:
    os.environ["DOTNET_ROOT"] = os.path.join(sys.prefix, "lib", "dotnet")
    import pyjion
    pyjion.enable()
main()
