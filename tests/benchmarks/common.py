"""What the benchmarks share. Each runs alone: python -m tests.benchmarks.NAME --help"""

import argparse
import io
import json
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

# Where Debian's dataset-fashion-mnist puts the full set.
FASHION_MNIST = Path("/usr/share/datasets/fashion-mnist")


def parser(description):
    made = argparse.ArgumentParser(description=description)
    made.add_argument("--fashion-mnist", type=Path, default=FASHION_MNIST)
    made.add_argument("--device", default="cpu")
    return made


def python(*arguments):
    result = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    return result.stdout


def layerloom(*arguments):
    output = python("-m", "layerloom", *arguments)
    return json.loads(output) if "--json" in arguments else output


def unpacked_images(fashion_mnist, folder, count=None):
    """The first `count` of each part, not gzipped, as the peers read them."""
    from tests.helpers import read_idx, write_idx  # late, so that no peer pays for the import

    for part in ("train", "t10k"):
        write_idx(folder, part, *(each[:count] for each in read_idx(fashion_mnist, part)))
    return folder


def seconds_of(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


def later_speed(report):
    """A run's samples a second. As for the peers, the first epoch is left out."""
    later = (1 - 1 / report["epochs"]) / (1 - report["first_epoch_seconds"] / report["seconds"])
    return report["samples_per_second"] * later


def in_process(*arguments):
    """For scores, where many short runs would spend their time on imports."""
    from layerloom.cli.app import app

    with redirect_stdout(io.StringIO()) as output, redirect_stderr(io.StringIO()):
        app(list(map(str, arguments)), standalone_mode=False)
    return json.loads(output.getvalue()) if "--json" in arguments else None
