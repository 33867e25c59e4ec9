"""Programs such as users profile. usage: applications.py PROGRAM SCALE COUNTERS

Each prints a line when it is ready, counts its units of work in the file COUNTERS, and runs until it is
killed. SCALE is 1 for the usual size.
"""
import asyncio
import http.client
import importlib
import json
import mmap
import os
import socket
import sys
import threading
import time
from pathlib import Path
from typing import Any, Callable, Dict

program, scale, counters_path = sys.argv[1], int(sys.argv[2]), Path(sys.argv[3])
counters = memoryview(mmap.mmap(os.open(counters_path, os.O_RDWR), 0)).cast("Q")
ROWS = [{"id": i, "name": f"item {i}", "tags": ["a", "b"]} for i in range(40)]


def metronome() -> None:
    """Every profiler sees this once a tick, which tells the rate that it reached."""
    threading.Event().wait()


def background(function: Callable[..., object], *arguments: object) -> None:
    threading.Thread(target=function, args=arguments, daemon=True).start()


def ready() -> None:
    print("ready", flush=True)


def flask(workers: int, pause: float) -> None:
    """Flask under gunicorn, in a child of the process that makes the requests."""
    web = importlib.import_module("flask")
    app = web.Flask("shop")
    page = "{% for row in rows %}<li>{{ row.name|title }} {{ row.tags|join(', ') }}{% endfor %}"
    app.route("/")(lambda: web.render_template_string(page, rows=ROWS))
    listener = socket.create_server(("127.0.0.1", 0))
    if not os.fork():
        sys.modules["shop"] = type("module", (), {"application": app})  # type: ignore[assignment]
        sys.argv = ["gunicorn", f"--workers={workers}", f"--bind=fd://{os.dup(listener.fileno())}", "shop"]
        importlib.import_module("gunicorn.app.wsgiapp").run()

    def request() -> None:
        connection = http.client.HTTPConnection(*listener.getsockname())
        connection.request("GET", "/")
        connection.getresponse().read()
        counters[0] += 1

    time.sleep(1 + workers * 0.06)  # it starts them one by one
    request()
    ready()
    while True:
        request()
        time.sleep(pause)


def pytest() -> None:
    """The tests of toolz, again and again. At ten times the size, under ten times the frames."""
    suite = Path(str(importlib.import_module("toolz").__file__)).parent / "tests"

    class Plugin:
        def pytest_runtest_logreport(self) -> None:
            counters[0] += 1

    def run(depth: int) -> object:
        return run(depth - 1) if depth else importlib.import_module("pytest").main(options, [Plugin()])

    options = ["-q", "-p", "no:cacheprovider", str(suite)]
    ready()
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    while True:
        run(45 * (scale - 1))


async def converse() -> None:
    """A server of JSON lines, and its clients."""
    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        while line := await reader.readline():
            writer.write(json.dumps(ROWS[:json.loads(line)["count"]]).encode() + b"\n")
            await writer.drain()

    async def ask() -> None:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        while True:
            writer.write(b'{"count": 5}\n')
            json.loads(await reader.readline())
            counters[0] += 1

    server = await asyncio.start_server(serve, "127.0.0.1", 0, backlog=1000)
    ready()
    await asyncio.gather(*(ask() for _ in range(40 * scale)))


def numbers() -> None:
    numpy, numba = importlib.import_module("numpy"), importlib.import_module("numba")

    def smooth(values: Any) -> None:
        for i in range(1, len(values)):
            values[i] = 0.9 * values[i - 1] + 0.1 * values[i]

    kernels = [numba.njit("void(float64[:])")(smooth) for _ in range(2 * scale)]
    chance = numpy.random.default_rng(1)
    ready()
    while True:
        for kernel in kernels:
            values = numpy.sort(chance.random(20000 * scale))
            kernel(values)
            numpy.fft.rfft(values)
            counters[0] += 1


def encode_forever(slot: int) -> None:
    rows = json.loads(json.dumps(ROWS))
    while True:
        sum(map(len, json.JSONEncoder(indent=1).iterencode(rows)))
        counters[slot] += 1


def threads(busy: int, idle: int) -> None:
    threading.stack_size(256 << 10)
    for _ in range(idle):
        background(threading.Event().wait)
    for slot in range(1, busy):
        background(encode_forever, slot)
    ready()
    encode_forever(0)


PROGRAMS: Dict[str, Callable[[], object]] = {
    "flask": lambda: flask(4 * scale, 0),
    "idle-workers": lambda: flask(64 * scale, 0.1),
    "pytest": pytest,
    "asyncio": lambda: asyncio.run(converse()),
    "numba": numbers,
    "free-threaded": lambda: threads(2 * scale, 0),
    "threads": lambda: threads(3, 1000 * scale),
}
background(metronome)
PROGRAMS[program]()
