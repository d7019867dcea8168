"""Kill training at random moments, and compare the resumed run with an uninterrupted one."""

import argparse
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from layerloom.runs.folder import Run
from tests.helpers import SAMPLE, read_idx, write_pngs
from tests.processes import fragile_project, outcome, resume_and_kill, start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, moments = Path(scratch), Counter()
        images, labels = read_idx(SAMPLE, "t10k")
        pictures = write_pngs(folder / "pictures", images[:200], labels[:200])
        path = fragile_project(folder, pictures, epochs=10 * options.kills)
        whole, run = Run(folder / "whole"), Run(folder / "killed")
        start("train", path, "--out", whole.folder).wait()
        chance = random.Random(options.seed)
        resume_and_kill(path, run, chance, options.kills, 1.0, lambda m: moments.update([m]))
        assert start("train", path, "--out", run.folder, "--resume").wait() == 0
        is_same = outcome(run) == outcome(whole)
    print(f"Kills: {dict(moments)}. The result is {'bit-identical' if is_same else 'DIFFERENT'}.")
    sys.exit(not is_same)


if __name__ == "__main__":
    main()
