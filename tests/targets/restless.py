"""Changes its stack as fast as it can, in memory that it reuses. usage: restless.py WORKLOAD [THREADS]

First it prints every stack that the workload can have, as the interpreter's own profiling hook sees them:
outermost first, each caller with its line, as "main:12;a1:5;a2".
"""
import sys

from harness import background, say


def a3():
    return 1


def a2():
    return a3()


def a1():
    return a2()


def b3():
    return 1


def b2():
    return b3()


def b1():
    return b2()


def calls():
    a1()
    b1()


def leaves(function):
    yield function()
    yield function()


def left():
    for value in leaves(a3):
        yield value


def right():
    for value in leaves(b3):
        yield value


def generators():
    for _ in left():
        a2()
    sum(right())


def first_key(item):
    return a3()


def second_key(item):
    return max((1,), key=third_key)


def third_key(item):
    return b3()


def through_c():
    min((1, 2), key=first_key)
    list(map(second_key, (1, 2)))
    sum(leaves(a3))


class Thing(object):
    def __init__(self):
        a3()

    @property
    def size(self):
        return b3()

    def __getitem__(self, key):
        return a2()

    def fail(self):
        raise KeyError(b3())


def objects():
    thing = Thing()
    thing[thing.size]
    try:
        thing.fail()
    except KeyError:
        b2()


def main(workload, forever):
    while True:
        workload()
        if not forever:
            return


def note(frame, event, argument):
    if event == "call":
        names = [frame.f_code.co_name]
        while frame.f_code is not main.__code__:
            frame = frame.f_back
            names.insert(0, "%s:%d" % (frame.f_code.co_name, frame.f_lineno))
        possible.add(";".join(names))


possible = set()
chosen = globals()[sys.argv[1]]
sys.setprofile(note)
main(chosen, False)
sys.setprofile(None)
for _ in range(int(sys.argv[2]) - 1 if sys.argv[2:] else 0):
    background(main, chosen, True)
say(" ".join(sorted(possible)))
main(chosen, True)
