"""Builds eval_hook.c, installs it as the PEP 523 hook, and works under it for argv[1] seconds. Try:

    python3 examples/eval_hook.py 60 &
    pyframetop dump --frames -p $!
"""
import ctypes
import os
import subprocess
import sys
import tempfile
import time


def build_hook(directory: str) -> ctypes.PyDLL:
    source = os.path.join(os.path.dirname(os.path.abspath(__file__)), "eval_hook.c")
    library = os.path.join(directory, "eval_hook.so")
    subprocess.check_call(["cc", "-O2", "-shared", "-fPIC", "-o", library, source])
    return ctypes.PyDLL(library)


def inner() -> int:
    total = 0
    for i in range(100000):
        total += i * i
    return total


def outer(seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        inner()


def main() -> None:
    with tempfile.TemporaryDirectory() as directory:
        hook = build_hook(directory)
        hook.set_hook(1)
        print("the hook is set", flush=True)
        outer(float(sys.argv[1]) if len(sys.argv) > 1 else 3)
        hook.set_hook(0)
        print(ctypes.c_long.in_dll(hook, "frames_evaluated").value, "frames went through it")


if __name__ == "__main__":
    main()
