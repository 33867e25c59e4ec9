"""Two chains of calls take turns in the same memory: main;a1;a2;a3 and main;b1;b2;b3."""


def a3() -> int:
    return 1


def a2() -> int:
    return a3()


def a1() -> int:
    return a2()


def b3() -> int:
    return 1


def b2() -> int:
    return b3()


def b1() -> int:
    return b2()


def main() -> None:
    print("ready", flush=True)
    while True:
        a1()
        b1()


main()
