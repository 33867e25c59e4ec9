"""A WSGI application, and two tests for pytest, that only compute."""
import os

from family import first, second


def application(environ, start_response):
    (first if environ["PATH_INFO"] == "/first" else second)()
    start_response("200 OK", [])
    return [b"%d" % os.getpid()]


def test_first():
    first()


def test_second():
    second()
