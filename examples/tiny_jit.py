"""A JIT in a hundred lines, to show what pyframetop needs from one: a line in /tmp/perf-PID.map.

It compiles polynomials to x86-64 loops and runs them for argv[1] seconds. Try:

    pyframetop record --jit-compiler compile_polynomial -o jit.svg -- python3 examples/tiny_jit.py
"""
import ctypes
import mmap
import os
import struct
import sys
import time
from typing import Callable, List

ARENA_SIZE = 1 << 16
Kernel = Callable[[int], int]


class Arena:
    """Executable memory, and the file that says what is in it."""

    def __init__(self) -> None:
        rights = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC
        self.memory = mmap.mmap(-1, ARENA_SIZE, flags=mmap.MAP_PRIVATE, prot=rights)
        self.base = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))
        # Truncate what an earlier process with this id has left, and follow no link that was planted there.
        flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_NOFOLLOW
        self.perf_map = os.open(f"/tmp/perf-{os.getpid()}.map", flags, 0o600)

    def place(self, code: bytes) -> int:
        address = self.base + self.memory.tell()
        self.memory.write(code)
        return address

    def announce(self, address: int, size: int, name: str) -> None:
        """One unbuffered write of a whole line, before the code first runs."""
        os.write(self.perf_map, f"{address:x} {size:x} {name}\n".encode())


def horner(coefficients: List[int]) -> bytes:
    """rdx = the polynomial at rdi."""
    code = bytes.fromhex("31d2")  # xor edx, edx
    for coefficient in coefficients:
        code += bytes.fromhex("480fafd7")  # imul rdx, rdi
        code += bytes.fromhex("4881c2") + struct.pack("<i", coefficient)  # add rdx, coefficient
    return code


def compile_polynomial(arena: Arena, name: str, coefficients: List[int]) -> Kernel:
    """A function that sums the polynomial from 1 to n. Its frame pointer lets any tool unwind it."""
    head = bytes.fromhex("55 4889e5 31c0")  # push rbp; mov rbp, rsp; xor eax, eax
    body = horner(coefficients)
    step = bytes.fromhex("4801d0 48ffcf 0f85")  # add rax, rdx; dec rdi; jnz ...
    step += struct.pack("<i", -(len(body) + len(step) + 4))  # ... body
    code = head + body + step + bytes.fromhex("5d c3")  # pop rbp; ret

    address = arena.place(code)
    arena.announce(address, len(code), name)
    # A narrower entry after the function's own says what was inlined there.
    arena.announce(address + len(head), len(body), f"{name}->horner")
    kernel: Kernel = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(address)
    return kernel


def main() -> None:
    deadline = time.monotonic() + (float(sys.argv[1]) if len(sys.argv) > 1 else 3)
    arena = Arena()
    square = compile_polynomial(arena, "sum_of_squares", [1, 0, 0])
    octic = compile_polynomial(arena, "sum_of_octics", [3, 1, 4, 1, 5, 9, 2, 6, 5])
    assert square(10) == 385
    while time.monotonic() < deadline:
        square(1000000)
        octic(1000000)


if __name__ == "__main__":
    main()
