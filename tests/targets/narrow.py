"""On a wide build of Python 2, holds strings as a narrow one does."""
import ctypes
import os
import struct
import threading

from harness import say, wait_for_line


def narrow(*units):
    text = u"?" * len(units)
    characters = ctypes.c_void_p.from_address(id(text) + object.__basicsize__ + 8)  # after the length
    ctypes.memmove(characters, struct.pack("%dH" % len(units), *units), 2 * len(units))
    return text


def hold(text, lone):
    say("ready")
    wait_for_line()
    os._exit(0)


threading.current_thread()._Thread__name = narrow(0x7ebf, 0xd83d, 0xde00)
hold(narrow(0x6e, 0x61, 0xef, 0x76, 0x65, 0x20, 0x7ebf, 0xd83d, 0xde00), narrow(0xd83d, 0x78, 0xde00, 0xd83d))
