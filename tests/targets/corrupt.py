"""Parks a thread for each name in argv, inside a function of that name, for a test to damage. The main thread
then spins, and touches nothing of theirs. The names `values` and `tables` bring damage of their own."""
import collections
import ctypes
import gc
import sys

from harness import background, say

libc = ctypes.CDLL(None)
mutex, condition = (ctypes.c_long * 8)(), (ctypes.c_long * 8)()
parked = []


def park():
    libc.pthread_mutex_lock(mutex)
    parked.append(True)
    libc.pthread_cond_wait(condition, mutex)


def start(name, function, *arguments):
    """Returns when the thread is done with the interpreter."""
    count = len(parked)
    background(function, *arguments, name=name)
    while len(parked) == count:
        libc.usleep(100)
    libc.pthread_mutex_lock(mutex)
    libc.pthread_mutex_unlock(mutex)


def define(name, parameters="", call="park()"):
    scope = {"park": park}
    exec("def %s(%s): %s" % (name, parameters, call), scope)
    return scope[name]


def fresh_objects(n):
    plain, slotted = type("Plain", (object,), {})(), type("Slotted", (object,), {"__slots__": ("a",)})()
    plain.a = slotted.a = n
    return [[n, n], (n, n), {n: n}, {n}, n << 70, "text %d" % n, u"\u7ebf %d" % n, ("%d" % n).encode(),
            bytearray(n), plain, slotted, KeyError(n), collections.namedtuple("Pair", "a b")(n, n)]


def values():
    """Each of the first words of each kind of object, from its type on, is huge, wild or points to itself."""
    objects, damage = [], []
    for word in range(-1, 5):
        for value in 1 << 62, 0xdead000, None:
            for item in fresh_objects(1000):
                offset = object.__basicsize__ + 8 * word
                if offset < type(item).__basicsize__:
                    objects.append(item)
                    damage.append((id(item) + offset, value or id(item)))
    parameters = ", ".join("v%d" % i for i in range(len(objects)))
    start("values", define("values", "sound, " + parameters), "sound", *objects)
    for address, value in damage:
        ctypes.c_uint64.from_address(address).value = value
    return objects


def tables():
    """A stack whose code objects share one line table, and so would take 3 GB to copy."""
    functions = [define("link", "rest", "rest.pop()(rest) if rest else park()") for _ in range(200)]
    table = functions[0].__code__.co_linetable + bytes(15 << 20)
    for function in functions:
        function.__code__ = function.__code__.replace(co_linetable=table)
    start("tables", functions.pop(), functions)


def spin():
    say("ready")
    while True:
        pass


gc.disable()
kept = []
for argument in sys.argv[1:]:
    kept.append(globals()[argument]() if argument in globals() else start(argument, define(argument)))
spin()
