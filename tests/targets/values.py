# -*- coding: utf-8 -*-
"""Frames full of values. Prints how each should read. With an argument it changes them as fast as it can."""
import collections
import ctypes
import os
import sys

from harness import background, say, wait_for_line

Login = collections.namedtuple("Login", "user password")


class Account(object):
    def __init__(self):
        self.owner = "ann"
        self.api_key = "hunter2"
        self.me = self


class Point(object):
    __slots__ = ("x", "unset", "token")

    def __init__(self):
        self.x, self.token = 1.5, "hunter2"


def as_repr(count, ratio=0.1, *rest, **options):
    nothing, truth, negative, large, whole = None, True, -2 ** 31, 2 ** 100, 1e22
    floats = [1e15, 1e16, 5e-324, 0.0001, 0.00001, -0.0, 120.0, 0.1 + 0.2, -1e999, float("nan")]  # noqa: F841
    text, raw, buffer, number = u"naïve\n\x1b线", b"\x00\xff'\"", bytearray(b"ab"), 1.5 - 2j
    nested, single, empty, unique = [1, (2, {"three": [3.0][0]}), []], (1,), {}, {7}
    deleted = 1
    del deleted

    def closure():
        return count, text

    expected = {name: repr(value).rstrip("L") for name, value in locals().items() if name != "closure"}
    if sys.version_info < (3,):
        expected.update(text="u'naïve\\n\\x1b线'", buffer="bytearray('ab')", unique="{7}")
    bounded(expected, "hunter2")
    return nothing, truth, negative, large, whole, raw, buffer, number, nested, single, empty, unique


def bounded(expected, password):
    loop, long_list, long_text, huge, deep = [], list(range(1000)), "x" * 100000, 2 ** 1000, [[[[[1]]]]]
    loop.append(loop)
    account, point, login, opaque, kind = Account(), Point(), Login("ann", password), iter(()), Account
    settings, headers = {"db": {"PASSWORD": password}}, [("Authorization", password), "--token", password]
    accessToken, url = password, "postgres://ann:%s@db/x?secret=%s&a=1" % (password, password)
    emptied = Account()
    vars(emptied)
    del emptied.__dict__
    try:
        raise KeyError("missing", 2)
    except KeyError:
        say(expected)
        wait_for_line()
        if "crash" in sys.argv:
            ctypes.string_at(8)
    return (long_list, long_text, huge, deep, account, point, login, opaque, kind, settings, headers,
            accessToken, url, emptied)


def restless():
    step = 1000
    while True:
        step += 1
        same = [step * 1, str(step), (step * 1, step * 1)]  # noqa: F841


if "restless" in sys.argv:
    background(restless, name="restless")
as_repr(3, 0.1, "more", flag=False)
os._exit(0)
