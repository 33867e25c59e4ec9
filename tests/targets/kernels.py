"""numba kernels. argv[1] names the workload."""
import math
import sys

import numba


@numba.njit
def kernel(n):
    x = 1
    for i in range(n):
        x = (x * 31 + i) % 1000003
    return x


@numba.njit(nogil=True)
def released(n):
    x = 1
    for i in range(n):
        x = (x * 31 + i) % 1000003
    return x


@numba.njit
def in_libm(n):
    x = 0.0
    for i in range(n):
        x += math.sin(i * 1e9)
    return x


def in_python():
    return sum(i * i for i in range(2000000))


@numba.njit
def calls_back(n):
    with numba.objmode():
        in_python()


@numba.njit(forceinline=True, debug=True)
def step(x, i):
    return (x * 31 + i) % 1000003


@numba.njit(debug=True)
def with_lines(n):
    x = 1
    for i in range(n):
        x = step(x, i)
    return x


def make_closure():
    @numba.njit
    def größe_of_face(n):
        x = 1
        for i in range(n):
            x = (x * 31 + i) % 1000003
        return x
    return größe_of_face


closure = make_closure()


def compiles(n):
    numba.njit(lambda x: x + n)(1)


def main():
    work = globals()[sys.argv[1]]
    work(1)
    print("ready", flush=True)
    while True:
        work(30000000)


main()
