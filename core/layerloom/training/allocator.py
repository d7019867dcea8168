"""Keep freed memory for the next step.

By default glibc hands each large tensor back to the system and the next step faults it in again,
page by page, which takes a fifth to a third of a small CNN's time.
"""

import ctypes
import platform

_TRIM_THRESHOLD, _TOP_PAD, _MMAP_THRESHOLD = -1, -2, -3  # mallopt's parameters, from malloc.h
_MEGABYTE = 2**20


def keep_freed_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 * _MEGABYTE)  # the most that glibc allows
        mallopt(_TRIM_THRESHOLD, 512 * _MEGABYTE)
        mallopt(_TOP_PAD, 64 * _MEGABYTE)
