"""Training on a folder of JPEGs with augmentation, beside Pillow in a DataLoader.

Both train a template's layers on 64×64 crops of 500×375 photos, flipped and recoloured.
The DataLoader is tried with no workers and with one for each core.
"""

import json
import os
import random
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from tests.benchmarks.common import later_speed, layerloom, parser, python, seconds_of
from tests.benchmarks.loading import write_photos
from tests.benchmarks.peers import model_for

SIDE, BATCH, EPOCHS, CHANGE = 64, 64, 5, 0.2


class Photos:
    def __init__(self, paths, varied):
        self.paths, self.varied = paths, varied

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        image, path = Image.open(self.paths[index]).convert("RGB"), self.paths[index]
        cut = random.uniform(0, CHANGE) * self.varied
        left, top = random.uniform(0, cut), random.uniform(0, cut)
        box = np.array([left, top, left + 1 - cut, top + 1 - cut]) * (image.size * 2)
        image = image.resize((SIDE, SIDE), Image.Resampling.BILINEAR, tuple(box))
        if self.varied:
            image = ImageOps.mirror(image) if random.random() < 0.5 else image
            for change in (ImageEnhance.Brightness, ImageEnhance.Contrast, ImageEnhance.Color):
                image = change(image).enhance(1 + random.uniform(-CHANGE, CHANGE))
        pixels = np.asarray(image, np.float32).transpose(2, 0, 1)
        return pixels / 64 - 2, "ab".index(path.parent.name)


def stock(name, folder, workers):
    import torch
    from torch import nn
    from torch.utils.data import DataLoader

    paths = sorted(folder.glob("*/*.jpg"))
    random.Random(0).shuffle(paths)
    first, second = round(0.7 * len(paths)), round(0.85 * len(paths))
    options = {"num_workers": workers, "persistent_workers": workers > 0}
    training = DataLoader(Photos(paths[:first], True), BATCH, shuffle=True, **options)
    validation = DataLoader(Photos(paths[first:second], False), BATCH, **options)
    model = model_for(name, channels=3, side=SIDE, classes=2)
    optimiser, criterion, ends = torch.optim.AdamW(model.parameters()), nn.CrossEntropyLoss(), []
    for _ in range(EPOCHS):
        for x, y in training:
            optimiser.zero_grad()
            criterion(model(x), y).backward()
            optimiser.step()
        with torch.no_grad():
            sum(criterion(model(x), y).item() for x, y in validation)
        ends.append(time.perf_counter())
    return first * (EPOCHS - 1) / (ends[-1] - ends[0])


def theirs(name, folder, workers):
    started = time.perf_counter()
    speed = json.loads(python("-m", __spec__.name, name, "--stock", folder, "--workers", workers))
    return speed, time.perf_counter() - started


def ours(name, folder):
    """The seconds include `new`, which decodes the photos into an empty cache."""
    settings = [f"images.size={SIDE}x{SIDE}", "augmentation.flip=horizontal"]
    settings += [f"augmentation.{name}={CHANGE}" for name in ("crop", "colour")]
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LAYERLOOM_CACHE"], project = scratch, Path(scratch) / "p.layerloom"
        new = ["new", project, "--template", name, "--data", folder]
        seconds = seconds_of(layerloom, *new, *(f"--set={each}" for each in settings))
        started = time.perf_counter()
        run = layerloom("train", project, "--epochs", EPOCHS, "--batch-size", BATCH, "--json")
        return later_speed(run), seconds + time.perf_counter() - started


def main():
    options = parser(__doc__)
    options.add_argument("template", nargs="?", choices=["lenet5", "small-cnn"], default="lenet5")
    options.add_argument("--photos", type=int, default=2000)
    options.add_argument("--rounds", type=int, default=3)
    options.add_argument("--stock", type=Path, help="run only the stock loop, on this folder")
    options.add_argument("--workers", type=int, default=0)
    options = options.parse_args()
    if options.stock:
        sys.stdout.write(str(stock(options.template, options.stock, options.workers)))
        return
    with tempfile.TemporaryDirectory() as scratch:
        write_photos(folder := Path(scratch) / "photos", options.photos, (500, 375), grain=12)
        rounds = [
            [
                ours(options.template, folder),
                *(theirs(options.template, folder, n) for n in (0, os.cpu_count())),
            ]
            for _ in range(options.rounds)
        ]
    sides = [tuple(map(median, zip(*runs, strict=True))) for runs in zip(*rounds, strict=True)]
    for name, (speed, seconds) in zip(("Layerloom", "No workers", "Workers"), sides, strict=True):
        print(f"{name}: {speed:,.0f} samples/s; {seconds:.1f} s in all")
    print(f"{sides[0][0] / max(speed for speed, _ in sides[1:]):.1f}× the faster pipeline")


if __name__ == "__main__":
    main()
