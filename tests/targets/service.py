"""A WSGI application, and two tests for pytest, that only compute."""
import os

from family import first, second, spin


def application(environ, start_response):
    (first if environ["PATH_INFO"] == "/first" else second)()
    start_response("200 OK", [])
    return [b"%d" % os.getpid()]


def test_first():
    spin(1)


def test_second():
    spin(1)
