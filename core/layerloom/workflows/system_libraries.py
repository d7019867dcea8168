"""The system libraries that Qt needs on Linux and that its wheel does not bring.

Run as a module, it prints the Debian packages that are missing.
"""

import ctypes
import sys

_PACKAGES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
}


def missing_packages(*, x11: bool = True) -> list[str]:
    if sys.platform != "linux":
        return []
    needed = {name: each for name, each in _PACKAGES.items() if x11 or not _is_for_x11(name)}
    return [package for library, package in needed.items() if not _loads(library)]


def install_advice(packages: list[str]) -> str:
    return (
        "The window needs system libraries that are not installed. On Debian or Ubuntu, run: "
        f"sudo apt-get install {' '.join(packages)}"
    )


def _is_for_x11(library: str) -> bool:
    return "xcb" in library or "x11" in library


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


if __name__ == "__main__":
    print(*missing_packages())
