"""Busy in many parts of the interpreter and its libraries, with calls from C back into Python."""
import json
import re
import sys
import time
import zlib


class Box(object):
    def __init__(self, value):
        self.value = value

    def __lt__(self, other):
        return self.value < other.value


def squares(count):
    for number in range(count):
        yield number * number


def descend(depth):
    if depth:
        return list(map(descend, [depth - 1]))
    text = json.dumps([{"n": number, "t": time.time()} for number in squares(50)])
    zlib.compress(text.encode())
    re.sub(r"\d+", lambda match: match.group()[::-1], text)
    return sorted(Box(hash(word)) for word in text.split())


print("ready")
sys.stdout.flush()
while True:
    descend(5)
