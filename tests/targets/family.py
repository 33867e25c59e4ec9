"""usage: family.py SCENE [ARGUMENT...]. Parents with workers, each of which spins in its own function."""
import multiprocessing
import os
import resource
import subprocess
import sys
import time

from harness import background, say, wait_for_line

RUSAGE_THREAD = 1
STOPS = 100


def count_stops():
    """The kernel counts each of the profiler's stops as a voluntary context switch."""
    return resource.getrusage(RUSAGE_THREAD).ru_nvcsw


def spin(seconds, stops=sys.maxsize):
    """For that much CPU time, or until it has been stopped that often."""
    end, enough = sum(os.times()[:2]) + seconds, count_stops() + stops
    while sum(os.times()[:2]) < end and count_stops() < enough:
        sum(range(1000))


def first(seconds=2):
    spin(seconds, STOPS)


def second(seconds=2):
    spin(seconds, STOPS)


def fork(function, *arguments):
    pid = os.fork()
    if not pid:
        function(*arguments)
        os._exit(0)
    return pid


def pool(method):
    maker = multiprocessing.get_context(method) if method != "default" else multiprocessing
    workers = [maker.Process(target=function) for function in (first, second)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    say([worker.pid for worker in workers])


def brief(count):
    pids = []
    for _ in range(int(count)):
        pids.append(fork(first, 0.05))
        os.waitpid(pids[-1], 0)
    say(pids)


def from_passing_thread():
    """The thread is gone at once, and the kernel hands its child to the main one, which sleeps."""
    say("ready")
    wait_for_line()
    background(lambda: subprocess.Popen([sys.executable, __file__, "first"])).join()
    os.wait()


def parked():
    say("ready")
    wait_for_line()


def mixed(other_python):
    """A zombie, a program that is not Python, and another Python behind a shell."""
    fork(os._exit, 0)
    subprocess.Popen(["cat"], stdin=subprocess.Popen(["cat"], stdout=subprocess.PIPE).stdout)
    subprocess.call(["sh", "-c", '"$0" "$1" parked; true', other_python, __file__])


def late_exec():
    """The child is a shell for long enough to be searched but seldom."""
    subprocess.call(["sh", "-c", 'sleep 0.7; exec "$0" "$1" first', sys.executable, __file__])


def outlived():
    def survive():
        wait_for_line()
        while os.getppid() == parent:
            time.sleep(0.01)
        second()

    parent = os.getpid()
    fork(survive)
    say("ready")
    wait_for_line()


def leaves_behind(*command):
    """The child is Python for long enough to be seen as such."""
    def become():
        first()
        os.close(told)
        os.closerange(1, 3)
        os.execvp(command[0], command)

    heard, told = os.pipe()
    say("ready")
    wait_for_line()
    say(fork(become))
    os.close(told)
    os.read(heard, 1)


def becomes(*command):
    os.waitpid(fork(lambda: (first(), os.execvp(command[0], command))), 0)


def drops_privileges():
    os.waitpid(fork(lambda: (first(), os.setuid(65534), second())), 0)


def behind_another_user():
    script = '"$0" -uc "print(1); input()"; true'
    subprocess.call(["setpriv", "--reuid=65534", "sh", "-c", script, sys.executable])


def stuck_in_spawn(fifo):
    os.posix_spawn("/bin/true", ["true"], {}, file_actions=[(os.POSIX_SPAWN_OPEN, 0, fifo, os.O_RDONLY, 0)])


def daemonize():
    def stay():
        os.setsid()
        say(os.getpid())
        time.sleep(60)

    os.waitpid(fork(lambda: (fork(stay), first())), 0)
    time.sleep(60)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
