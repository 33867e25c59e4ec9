"""Prints the id of a second thread. At a line of input the main one execs a program that prints a line."""
import os
import threading

from harness import background, say, wait_for_line

say(background(threading.Event().wait).native_id)
wait_for_line()
os.execlp("sh", "sh", "-c", "echo done; exec cat")
