"""Spins in a greenlet that was started deep in another's calls, which have since returned."""
import greenlet


def spin(_):
    print("ready", flush=True)
    while True:
        pass


def child():
    main.switch()
    sorted([1], key=spin)


def start(depth):
    return min([depth - 1], key=start) if depth else other.switch()


main, other = greenlet.getcurrent(), greenlet.greenlet(child)
start(5)
other.switch()
