"""Spins beside a thread that sleeps. Runs on every version, and needs no extension module."""
import sys
import threading


def nap(started, forever):
    started.release()
    forever.acquire()


def spin():
    sys.stdout.write("ready\n")
    sys.stdout.flush()
    while True:
        pass


def main(work=spin):
    started, forever = threading.Lock(), threading.Lock()
    started.acquire()
    forever.acquire()
    threading.Thread(target=nap, args=(started, forever), name="sleeper").start()
    started.acquire()
    work()


if __name__ == "__main__":
    main()
