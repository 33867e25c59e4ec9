"""Busy in llvmlite's library of 150 MB."""
import importlib

llvm = importlib.import_module("llvmlite.binding")
text = "".join(f"define i64 @f{n}(i64 %x) {{\n%y = add i64 %x, {n}\nret i64 %y\n}}\n" for n in range(500))
print("ready", flush=True)
while True:
    llvm.parse_assembly(text).verify()
