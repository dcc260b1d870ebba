"""Measuring and ending a process together with whatever it started."""

import contextlib
import os
import signal
import sys

import psutil


def megabytes(process: psutil.Process) -> float:
    """The memory that `process` and its descendants hold."""
    total = 0
    with contextlib.suppress(psutil.Error):
        for member in [process, *process.children(recursive=True)]:
            total += member.memory_info().rss
    return total / 2**20


def end(process: psutil.Process) -> None:
    """Kill `process`, its descendants, and those of them that have lost their parent."""
    family = [process]
    with contextlib.suppress(psutil.Error):
        process.suspend()  # or it could start another between the listing and the killing
        family += process.children(recursive=True)
    for member in family:
        with contextlib.suppress(psutil.Error):
            member.kill()
        if sys.platform != "win32":
            with contextlib.suppress(OSError):  # unless it leads a group
                os.killpg(member.pid, signal.SIGKILL)


def cores() -> int:
    """How many cores this process may use."""
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1
