"""Starting the command line from the window."""

import sys

from PySide6.QtCore import QProcess


def start_command(process: QProcess, arguments: list[str]) -> None:
    # -P keeps files in the working folder from being imported.
    process.start(sys.executable, ["-P", "-X", "utf8", "-m", "layerloom", *arguments])
