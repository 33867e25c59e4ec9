"""Blocks the loop before a task, which has a coroutine for its argument, takes its first step."""
import asyncio
import os

from harness import say, wait_for_line


async def guarded(coroutine):
    return await coroutine


async def main():
    task = asyncio.get_running_loop().create_task(guarded(asyncio.sleep(0)), name="unstarted")
    say(["guarded:%d" % task.get_coro().cr_frame.f_lineno])
    wait_for_line()
    os._exit(0)


asyncio.run(main())
