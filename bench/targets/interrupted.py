"""A busy program that times every interruption of its own work.

usage: interrupted.py WORKLOAD DEPTH SLEEPING_THREADS SECONDS
It prints a line when it is ready, starts measuring on a line of input, prints the gaps in nanoseconds
as JSON, and works on until it is killed.
"""
import argparse
import ast
import html.parser
import inspect
import json
import random
import select
import sys
import threading
from time import perf_counter_ns
from typing import Any, Callable, Dict, Iterator, List

SHORTEST_GAP_NS = 2000
FUNCTIONS = 500
workload, depth, sleepers, seconds = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4])
gaps: List[int] = []
last_tick = perf_counter_ns()


def tick() -> None:
    global last_tick
    now = perf_counter_ns()
    if now - last_tick > SHORTEST_GAP_NS:
        gaps.append(now - last_tick)
    last_tick = now


def nested(levels: int, leaf: Callable[[], object]) -> object:
    return nested(levels - 1, leaf) if levels else leaf()


def spin() -> None:
    for _ in range(20000):
        tick()


def make_steps(call: str) -> List[Callable[[int], None]]:
    """Many functions in many files, each of which calls a random one of them."""
    steps: List[Callable[[int], None]] = []
    names: Dict[str, Any] = {"tick": tick, "steps": steps, "chance": random.Random(1).random}
    callee = f"steps[int(chance() * {FUNCTIONS})]"
    for i in range(FUNCTIONS):
        source = f"def step_{i}(left):\n tick()\n if left:\n  {call.format(callee)}\n  tick()"
        exec(compile(source, f"module_{i // 10}.py", "exec"), names)
        steps.append(names[f"step_{i}"])
    return steps


direct_steps = make_steps("{}(left - 1)")
steps_through_c = make_steps("any(map({}, (left - 1,)))")


def wander(steps: List[Callable[[int], None]]) -> None:
    for step in steps[:200]:
        step(depth)


def stage(levels: int) -> Iterator[int]:
    for item in stage(levels - 1) if levels else range(300):
        tick()
        yield item


class Visitor(ast.NodeVisitor):
    def visit(self, node: ast.AST) -> None:
        tick()
        super().visit(node)


class Reader(html.parser.HTMLParser):
    def handle_data(self, data: str) -> None:
        tick()


tree = ast.parse(inspect.getsource(argparse))
document = [{"id": i, "tags": [{"name": str(j), "values": [j, i]} for j in range(9)]} for i in range(50)]
page = "<p class='x'>text <b>bold</b> more</p>" * 200


def library_code() -> None:
    Visitor().visit(tree)
    for _ in json.JSONEncoder(indent=1).iterencode(document):
        tick()
    Reader().feed(page)


WORKLOADS: Dict[str, Callable[[], object]] = {
    "steady": spin,
    "churn": lambda: wander(direct_steps),
    "through-c": lambda: wander(steps_through_c),
    "generators": lambda: sum(stage(depth)),
    "threads": lambda: wander(direct_steps),
    "library": library_code,
}


def work_forever() -> None:
    while True:
        WORKLOADS[workload]()


def busy_thread() -> None:
    while not select.select([sys.stdin], [], [], 0)[0]:
        WORKLOADS[workload]()
    gaps.clear()
    end = perf_counter_ns() + seconds * 1e9
    while last_tick < end:
        WORKLOADS[workload]()
    # Buffered, so that a write which a profiler's stop cuts short is finished.
    with open(1, "w", closefd=False) as report:
        print(json.dumps(gaps), file=report)
    work_forever()


sys.setrecursionlimit(2 * depth + 1000)
for _ in range(sleepers):
    threading.Thread(target=nested, args=(20, threading.Event().wait), daemon=True).start()
for _ in range(3 if workload == "threads" else 0):
    threading.Thread(target=work_forever, daemon=True).start()
print("ready", flush=True)
nested(depth if workload == "steady" else 0, busy_thread)
