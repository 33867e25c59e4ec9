"""Prints the line table of each function in a few modules, and PyCode_Addr2Line's answer for each offset."""
import argparse
import base64
import ctypes
import tarfile
import types

from harness import say

line_of = ctypes.pythonapi.PyCode_Addr2Line
line_of.argtypes = [ctypes.py_object, ctypes.c_int]


def describe(code):
    table = code.co_linetable if hasattr(code, "co_linetable") else code.co_lnotab
    yield {"name": code.co_name, "first_line": code.co_firstlineno, "table": base64.b64encode(table).decode(),
           "lines": [max(line_of(code, offset), 0) for offset in range(len(code.co_code))]}
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            for description in describe(constant):
                yield description


descriptions = []
for module in (argparse, tarfile):
    with open(module.__file__.rstrip("c"), "rb") as source:
        descriptions.extend(describe(compile(source.read(), module.__name__, "exec")))
say(descriptions)
