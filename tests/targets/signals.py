"""Stays busy and counts SIGRTMIN, which queues. The C handler writes a byte for each."""
import os
import signal

from harness import say, told_to_stop

source, sink = os.pipe()
os.set_blocking(sink, False)
signal.signal(signal.SIGRTMIN, lambda *_: None)
signal.set_wakeup_fd(sink)
os.write(sink, b"-")
say("ready")
while not told_to_stop():
    sum(range(1000))
say({"received": len(os.read(source, 1 << 16)) - 1})
