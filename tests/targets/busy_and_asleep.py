"""Spins until its input closes, beside argv[1] threads (1 by default) that sleep."""
import os
import sys
import threading


def doze(started):
    started.release()
    threading.Event().wait()


def watch_input():
    sys.stdin.read()
    os._exit(0)


def spin():
    print("ready", flush=True)
    while True:
        pass


def main():
    started = threading.Semaphore(0)
    threading.Thread(target=watch_input, name="watcher").start()
    for number in range(int(sys.argv[1]) if sys.argv[1:] else 1):
        threading.Thread(target=doze, args=(started,), name="sleeper-%d" % number).start()
        started.acquire()
    spin()


main()
