"""usage: many_modules.py COUNT. Adds modules, removes every third, and prints the address of each or 0."""
import sys
import types

from harness import say, wait_for_line

names = ["module_" + "x" * (i % 20) + str(i) for i in range(int(sys.argv[1]))]
for name in names:
    sys.modules[name] = types.ModuleType(name)
for name in names[::3]:
    del sys.modules[name]
say({name: id(sys.modules[name]) if name in sys.modules else 0 for name in names})
wait_for_line()
