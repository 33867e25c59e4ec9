"""Among many sleeping threads, one wakes on a line of input and goes on to work without the GIL."""
import hashlib
import time

from harness import background, say, wait_for_line


def riser():
    wait_for_line()
    hashlib.pbkdf2_hmac("sha256", b"", b"", 10 ** 9)


for _ in range(20):
    background(time.sleep, 1000)
background(riser)
say("ready")
time.sleep(1000)
