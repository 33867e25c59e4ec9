"""numpy at work: sorting, a transcendental function, random numbers and a product of matrices."""
import importlib

numpy = importlib.import_module("numpy")
generator = numpy.random.default_rng(1)
matrix = generator.random((200, 200))
print("ready", flush=True)
while True:
    values = generator.standard_normal(100000)
    numpy.sort(values, kind="stable")
    numpy.cumsum(numpy.tan(values))
    matrix @ matrix
