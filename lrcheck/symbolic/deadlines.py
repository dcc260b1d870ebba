"""A time limit that works on any thread and any platform, without signals."""

import ctypes
import threading
from collections.abc import Callable
from typing import TypeVar

RETRY_SECONDS = 0.05  # A finaliser can swallow the interruption, so it is sent until it lands.

Result = TypeVar("Result")


class _Interruption(BaseException):
    """Not an Exception, so that sympy's and the user's handlers let it through."""


def within(seconds: float, work: Callable[[], Result]) -> Result:
    """The result of the work, or TimeoutError. Only Python code can be interrupted."""
    worker = ctypes.c_ulong(threading.get_ident())
    over, sending = threading.Event(), threading.Lock()
    running = [True]

    def watch() -> None:
        pause = seconds
        while not over.wait(pause):
            with sending:
                if not running:
                    return
                ctypes.pythonapi.PyThreadState_SetAsyncExc(worker, ctypes.py_object(_Interruption))
            pause = RETRY_SECONDS

    try:
        try:
            threading.Thread(target=watch, daemon=True).start()
            return work()
        finally:
            # No interruption is sent after this, and one on its way lands before `set` returns.
            with sending:
                running.clear()
            over.set()
    except _Interruption:
        with sending:
            running.clear()
        raise TimeoutError from None
