"""What the benchmarks share. Each runs alone: python -m tests.benchmarks.NAME --help"""

import argparse
import json
import subprocess
import sys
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
