"""What recording the step costs a short run: the whole command, beside the plain step."""

import tempfile
from pathlib import Path
from statistics import median

from tests.benchmarks.common import layerloom, parser, python, seconds_of

TEMPLATES = ["xor", "tabular-mlp", "lenet5", "gru", "transformer", "gcn"]
LAUNCH = """
import runpy
from layerloom.training import devices
devices._LARGEST_TRACED_WORK *= {}
runpy.run_module("layerloom", run_name="__main__")
"""


def main():
    options = parser(__doc__)
    options.add_argument("templates", nargs="*", default=TEMPLATES)
    options.add_argument("--rounds", type=int, default=5)
    options = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.templates:
            layerloom("new", project := Path(scratch) / f"{name}.layerloom", "--template", name)
            commands = [("-c", LAUNCH.format(n), "train", project, "--epochs", 1) for n in (1, 0)]
            rounds = [[seconds_of(python, *c) for c in commands] for _ in range(options.rounds)]
            planned, plain = map(median, zip(*rounds, strict=True))
            print(f"{name}, one epoch: {planned:.2f} s, {planned / plain - 1:+.1%}", flush=True)


if __name__ == "__main__":
    main()
