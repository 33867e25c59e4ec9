"""A stuck asyncio service. Prints what asyncio itself knows of each task. Arguments: uvloop, python, busy."""
import asyncio
import gc
import os
import sys

from harness import say, told_to_stop

started = []  # asyncio itself would let the collector take them


class Later:
    def __await__(self):
        yield from forever().__await__()


async def forever():
    await asyncio.Event().wait()


async def stream():
    await Later()
    yield


async def consume():
    async for _ in stream():
        pass


def crunch():
    return sum(range(20000))


async def spin():
    while not told_to_stop():
        crunch()
        await asyncio.sleep(0)
    os._exit(0)


def start(coroutine, name):
    # From 3.14 current_task(), which these two call, does not see a task that is written in Python.
    in_python = "python" in sys.argv and name not in ("group", "wait_for")
    create = asyncio.tasks._PyTask if in_python else asyncio.get_running_loop().create_task
    started.append(create(coroutine, name=name))
    return started[-1]


async def direct():
    await start(spin() if "busy" in sys.argv else consume(), "direct/child")


async def gather():
    await asyncio.gather(*[start(forever(), "gather/%d" % i) for i in range(50)])


async def wait():
    await asyncio.wait([start(forever(), "wait/child")])


async def wait_for():
    await asyncio.wait_for(start(forever(), "wait_for/child"), 3600)


async def shield():
    await asyncio.shield(start(forever(), "shield/child"))


async def group():
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(forever(), name="group/child")


def chain(awaited):
    frames = []
    while awaited is not None:
        if type(awaited).__name__ in ("coroutine_wrapper", "async_generator_asend"):
            awaited = gc.get_referents(awaited)[0]
        kinds = [kind for kind in ("cr", "gi", "ag") if hasattr(awaited, kind + "_frame")]
        if not kinds:
            break
        frame = getattr(awaited, kinds[0] + "_frame")
        frames.insert(0, "%s:%d" % (frame.f_code.co_name, frame.f_lineno))
        awaited = getattr(awaited, {"cr": "cr_await", "gi": "gi_yieldfrom", "ag": "ag_await"}[kinds[0]])
    return frames


def report():
    tasks = asyncio.all_tasks() | getattr(asyncio.tasks, "_py_all_tasks", set)()
    say({task.get_name(): chain(task.get_coro()) for task in tasks})


async def main():
    parents = [direct, gather, wait, wait_for, shield] + [group] * hasattr(asyncio, "TaskGroup")
    tasks = [start(parent(), parent.__name__) for parent in parents]
    finished = start(asyncio.sleep(0), "finished")
    await finished
    for _ in range(5):
        await asyncio.sleep(0)
    asyncio.get_running_loop().call_soon(report)
    await asyncio.gather(*tasks)


if "uvloop" in sys.argv:
    import uvloop
    uvloop.new_event_loop().run_until_complete(main())
else:
    asyncio.run(main())
