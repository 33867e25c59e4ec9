"""What the test programs share. Like most of them, it runs on every version from 2.7 on.

A program prints a line when it is ready, works until its input is closed, and prints what it saw.
"""
import json
import os
import select
import sys
import threading


def say(value):
    sys.stdout.write((value if isinstance(value, str) else json.dumps(value, sort_keys=True)) + "\n")
    sys.stdout.flush()


def told_to_stop(timeout=0):
    return bool(select.select([0], [], [], timeout)[0])


def wait_for_line():
    """False at the end of input."""
    while True:
        byte = os.read(0, 1)
        if byte in (b"\n", b""):
            return byte == b"\n"


def background(function, *arguments, **options):
    thread = threading.Thread(target=function, args=arguments, **options)
    thread.daemon = True
    thread.start()
    return thread
