"""usage: reused_ids.py SCENE PYFRAMETOP OUTPUT. Run it as the first process of a PID namespace.

While the profiler is suspended, a process or a thread ends and another is given its id.
"""
import os
import signal
import subprocess
import sys
import threading
import time

from family import fork, spin


def old(done):
    while not done():
        spin(0.01)


def new():
    spin(2, stops=30)


def next_id_is(number):
    with open("/proc/sys/kernel/ns_last_pid", "w") as last:
        last.write(str(number - 1))


def has_attached(pid):
    try:
        return any("schedstat" in os.readlink(entry) for entry in os.scandir(f"/proc/{pid}/fd"))
    except FileNotFoundError:  # closed since it was listed
        return False


def suspended_profiler(pid):
    command = [sys.argv[2], "record", "-p", str(pid), "-t", "-f", "folded", "-o", sys.argv[3]]
    profiler = subprocess.Popen(command, preexec_fn=os.setpgrp)  # an orphaned group cannot be suspended
    while not has_attached(profiler.pid):
        time.sleep(0.01)
    spin(0.3)
    profiler.send_signal(signal.SIGTSTP)
    os.waitpid(profiler.pid, os.WUNTRACED)
    return profiler


def replace_process(watch_parent):
    pid = fork(old, bool)
    profiler = suspended_profiler(os.getpid() if watch_parent else pid)
    os.kill(pid, signal.SIGKILL)
    os.waitpid(pid, 0)
    next_id_is(pid)
    assert fork(new) == pid
    profiler.send_signal(signal.SIGCONT)
    os.waitpid(pid, 0)
    if watch_parent:
        profiler.terminate()
    return profiler


def replace_thread():
    done = threading.Event()
    first = threading.Thread(target=old, args=[done.is_set], name="elder")
    first.start()
    profiler = suspended_profiler(os.getpid())
    done.set()
    while os.path.exists(f"/proc/self/task/{first.native_id}"):
        time.sleep(0.01)
    time.sleep(0.05)
    next_id_is(first.native_id)
    second = threading.Thread(target=new, name="younger")
    second.start()
    assert second.native_id == first.native_id
    profiler.send_signal(signal.SIGCONT)
    second.join()
    profiler.terminate()
    return profiler


sys.exit((replace_thread() if sys.argv[1] == "thread" else replace_process(sys.argv[1] == "child")).wait())
