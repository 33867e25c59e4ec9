"""Imports a few packages, then spends half a second on one line."""
import importlib
import time


def spin() -> None:
    end = time.monotonic() + 0.5
    while time.monotonic() < end:
        sum(range(20000))


for package in ("asyncio", "decimal", "unittest"):
    importlib.import_module(package)
spin()
