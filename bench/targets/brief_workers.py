"""usage: brief_workers.py fork|forkserver|spawn|subprocess. Starts 40 workers, one after the other.

Each computes for 50 ms, or to an age of 50 ms if that leaves it any time. It prints its id and its CPU time:
in that computation, and in all.
"""
import os
import sys
import time

LIFE = 0.05


def work() -> None:
    started = time.process_time()
    end = LIFE if started < LIFE / 2 else started + LIFE
    while time.process_time() < end:
        sum(range(2000))
    print("lived", os.getpid(), time.process_time() - started, time.process_time(), flush=True)


def main(method: str) -> None:
    import multiprocessing
    import subprocess

    for _ in range(40):
        if method == "subprocess":
            subprocess.run([sys.executable, __file__, "work"], check=True)
        else:
            worker = multiprocessing.get_context(method).Process(target=work)  # type: ignore[attr-defined]
            worker.start()
            worker.join()


if __name__ == "__main__":
    work() if sys.argv[1] == "work" else main(sys.argv[1])
