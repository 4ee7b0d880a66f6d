"""Settings that keep a run's memory low, and that spare it the time spent on managing memory."""

import ctypes
import gc
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # the numbers of these settings in glibc's malloc.h


def tune_memory() -> None:
    """Sets up a process that is our own. A Python caller's is left as it is."""
    # Importing torch and scikit-learn makes a million objects, which the collector would keep scanning.
    gc.set_threshold(200_000)
    if glibc := _glibc():
        # A freed array goes back to the system at once only if it is large. Getting memory again is slow.
        glibc.mallopt(M_MMAP_THRESHOLD, 2 << 20)
        glibc.mallopt(M_TRIM_THRESHOLD, 32 << 20)


def release_memory() -> None:
    """Gives freed memory back to the system. glibc keeps over half a GB of it in a large city's run."""
    import pyarrow

    pyarrow.default_memory_pool().release_unused()
    if glibc := _glibc():
        glibc.malloc_trim(0)


def _glibc() -> ctypes.CDLL | None:
    return ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
