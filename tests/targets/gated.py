"""gated.py CPU_SECONDS_OF_PARSE: three functions with set CPU times, and one that sleeps."""
import sys
import time


def parse(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        sum(range(500))


def render():
    end = time.process_time() + 0.2
    while time.process_time() < end:
        sum(range(500))


def store():
    end = time.process_time() + 0.2
    while time.process_time() < end:
        sum(range(500))


def wait():
    time.sleep(0.8)


def main():
    parse(float(sys.argv[1]))
    render()
    store()
    wait()


main()
