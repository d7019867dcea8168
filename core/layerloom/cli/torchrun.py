"""What differs for a command that torchrun started."""

import os
import sys
from typing import NoReturn


def is_under_torchrun() -> bool:
    return {"MASTER_ADDR", "RANK"} <= os.environ.keys() and os.environ.get("WORLD_SIZE", "1") != "1"


def is_first_process() -> bool:
    return not is_under_torchrun() or os.environ["RANK"] == "0"


def exit_at_once(status: int) -> NoReturn:
    """gloo's threads can abort an interpreter that shuts down in the usual way."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(status)
