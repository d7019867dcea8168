"""Scores of the defaults on real images, and the memory that a very large one takes."""

import os
import resource
import shutil
import tempfile
import time
from contextlib import chdir
from pathlib import Path

import numpy as np
from PIL import Image

from tests.benchmarks.common import in_process, layerloom, parser

DATA = Path(os.environ.get("LAYERLOOM_TEST_DATA", "../shared/data")).resolve()
SLICES = DATA / "segmentation/isbi2012"


def trained(data, *options):
    in_process("new", "p.layerloom", "--data", data, *options)
    return in_process("train", "p.layerloom", "--out", "run", "--json")["metrics"]


def copy_slices(folders):
    """The last five are the test."""
    for n in range(30):
        for name, pixels in folders(n).items():
            (folder := Path("set", "test" if n >= 25 else "train", name)).mkdir(0o777, True, True)
            Image.fromarray(pixels).save(folder / f"{n}.png")


def stored(folder, n):
    return np.asarray(Image.open(SLICES / f"{folder}/{n}.png"))


def membranes(seed):
    copy_slices(lambda n: {name: stored(name, n) for name in ("image", "label")})
    return trained("set")["test"]


def denoising(seed):
    def pair(n):
        noisy = np.random.default_rng(n).normal(clean := stored("image", n), 25)
        return {"clean": clean, "noisy": noisy.clip(0, 255).round().astype(np.uint8)}

    copy_slices(pair)
    return trained("set", "--set", "images.target_folder=clean")


def large(seed):
    """The peak memory of predicting 10,000 × 10,000 pixels. It is in kB on Linux."""
    in_process("new", "p.layerloom", "--data", SLICES)
    in_process("train", "p.layerloom", "--out", "run", "--epochs", 1)
    Image.fromarray(np.tile(stored("image", 0), (20, 20))[:10_000, :10_000]).save("large.tif")
    layerloom("predict", "run", "large.tif", "--out", "out.csv", "--images", "masks")
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss


def suspects(seed):
    """How many of 10 labels that were made wrong are among the first 15 suspects."""
    random, folder = np.random.default_rng(seed), shutil.copytree(DATA / "images/flowers", "set")
    wrong = []
    for file in random.choice(sorted(Path(folder).glob("*/*.jpg")), 10, replace=False):
        other = random.choice(sorted(set(os.listdir(folder)) - {file.parent.name}))
        wrong.append(file.rename(Path(folder, other, file.name)).relative_to(folder).as_posix())
    in_process("new", "p.layerloom", "--data", folder)
    listed = in_process("label", "p.layerloom", "--suspects", 15, "--json")["suspects"]
    return sum(each["file"] in wrong for each in listed)


def photos(name):
    return lambda seed: trained(DATA / "images" / name, "--set", f"split.seed={seed}")["test"]


JOBS = {
    "flowers": photos("flowers"),
    "ants_bees": photos("ants_bees"),
    "membranes": membranes,
    "denoising": denoising,
    "large": large,
    "boxes": lambda seed: trained(DATA / "detection/BCCD")["test"],
    "suspects": suspects,
}


def main():
    options = parser(__doc__)
    options.add_argument("jobs", nargs="+", choices=JOBS)
    options.add_argument(
        "--seeds", type=int, default=1, help="of the split, or of the wrong labels"
    )
    options = options.parse_args()
    for name in options.jobs:
        for seed in range(options.seeds):
            with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
                started = time.process_time()
                result = JOBS[name](seed)
                print(f"{name} {seed}: {result}; {time.process_time() - started:.0f} CPU seconds")


if __name__ == "__main__":
    main()
