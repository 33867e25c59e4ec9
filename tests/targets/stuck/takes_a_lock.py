import __main__

__main__.meet()
__main__.left.acquire()
