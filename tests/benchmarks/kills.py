"""Kill training at random moments, and compare the resumed run with an uninterrupted one."""

import argparse
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

from layerloom.runs.folder import Run
from layerloom.storage.project_file import save_project
from layerloom.workflows.templates import load_template
from tests.helpers import SAMPLE, read_idx, with_recipe, write_pngs
from tests.processes import fragile_project, outcome, resume_and_kill, start


def project_in(folder, template, epochs):
    if template:
        save_project(with_recipe(load_template(template), epochs=epochs), folder / "p.layerloom")
        return folder / "p.layerloom"
    images, labels = read_idx(SAMPLE, "t10k")
    pictures = write_pngs(folder / "pictures", images[:200], labels[:200])
    return fragile_project(folder, pictures, epochs)


def survives(template, options):
    with tempfile.TemporaryDirectory() as scratch:
        folder, moments = Path(scratch), Counter()
        path = project_in(folder, template, options.epochs or 10 * options.kills)
        whole, run = Run(folder / "whole"), Run(folder / "killed")
        start("train", path, "--out", whole.folder).wait()
        chance = random.Random(options.seed)
        resume_and_kill(path, run, chance, options.kills, 1.0, lambda m: moments.update([m]))
        assert start("train", path, "--out", run.folder, "--resume").wait() == 0
        is_same = outcome(run) == outcome(whole)
    result = "bit-identical" if is_same else "DIFFERENT"
    print(f"{template or 'Images'}: kills {dict(moments)}. The result is {result}.", flush=True)
    return is_same


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("templates", nargs="*", default=[""], help="in place of an image network")
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--epochs", type=int, help="[default: ten for each kill]")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    results = [survives(each, options) for each in options.templates]
    sys.exit(not all(results))


if __name__ == "__main__":
    main()
