cdef double add_up(long count):
    cdef double total = 0
    cdef long i
    for i in range(count):
        total += 1.0 / (i + 1)
    return total


def first():
    pass


def do_work():
    return add_up(1000000)


cdef class Grid:
    def step(self):
        return do_work()
