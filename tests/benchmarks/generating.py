"""What the generative and contrastive templates reach with their defaults, by separate judges."""

import tempfile
import time
from itertools import product
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import nn

from tests.benchmarks.common import in_process, parser
from tests.helpers import read_idx, write_csv, write_idx

_TURNS = np.linspace(0.5, 3 * np.pi, 400) ** 0.5 * 3
_HALF = np.exp(1j * np.linspace(0, np.pi, 100))
# Each shape's centres, as complex numbers, and the deviation around them.
SHAPES = {
    "ring": (2 * np.exp(2j * np.pi * np.arange(8) / 8), 0.05),
    "tight-ring": (2 * np.exp(2j * np.pi * np.arange(8) / 8), 0.02),
    "grid": (np.array([2 * (x + 1j * y) for x in range(5) for y in range(5)]), 0.1),
    "spiral": (_TURNS * np.exp(1j * _TURNS) / 4, 0.04),
    "moons": (np.append(_HALF, 1 + 0.5j - _HALF), 0.05),
    "circles": (np.outer([1, 2], np.append(_HALF, -_HALF)).ravel(), 0.05),
    "scattered": (np.array([0, 1 + 0.3j, 0.2 + 1.5j, 4 + 1j, 5 + 5j, -2 + 4j]), 0.1),
}
_PARTS = 8  # that a curve is cut into


def trained(folder, *options, seed=0, device="cpu", start_from=None):
    """The run's report, and the processor seconds that it took."""
    started, project = time.process_time(), folder / "p.layerloom"
    in_process("new", project, *options)
    start = ["--start-from", start_from] if start_from else []
    arguments = "--out", folder / "run", "--seed", seed, "--device", device, *start, "--json"
    return in_process("train", project, *arguments), time.process_time() - started


def points(folder, options, template, shape, seed):
    (centres, deviation), random = SHAPES[shape], np.random.default_rng(seed)
    noise = random.normal(0, deviation, (2, options.rows))
    real = random.choice(centres, options.rows) + noise[0] + 1j * noise[1]
    scale, offset = ((1000, 0.01), (50_000, -3)) if options.other_units else (1, 0)
    rows = np.column_stack([real.real, real.imag]) * scale + offset
    path = write_csv(folder / "points.csv", [["x", "y"], *rows.tolist()])
    choices = "--template", template, "--data", path, "--task", "generate"
    _, seconds = trained(folder, *choices, seed=seed, device=options.device)
    in_process("sample", folder / "run", "--count", 4000, "--out", folder / "new.csv")
    made = (np.loadtxt(folder / "new.csv", delimiter=",", skiprows=1) - offset) / scale @ [1, 1j]
    apart, parts = np.abs(made[:, None] - centres), len(centres) if len(centres) < 100 else _PARTS
    is_near = apart.min(1) < 3 * deviation
    shares = np.bincount(apart.argmin(1)[is_near] * parts // len(centres), None, parts) / len(made)
    print(f"{template} on {shape}, seed {seed}: {is_near.mean():.1%} within three deviations, "
          f"least of {parts} parts {shares.min():.1%}, {(shares * parts > 0.25).sum()} with "
          f"a quarter of their share, {seconds:.0f} s", flush=True)  # fmt: skip


def judge_for(fashion_mnist):
    """A classifier that shares nothing with Layerloom: images of bytes to probabilities."""
    images, labels = (torch.tensor(each) for each in read_idx(fashion_mnist, "train"))
    torch.manual_seed(0)
    model = nn.Sequential(nn.Flatten(), nn.Linear(784, 256), nn.ReLU(), nn.Linear(256, 10))
    optimiser = torch.optim.Adam(model.parameters())
    for rows in torch.cat([torch.randperm(len(images)) for _ in range(3)]).split(128):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(images[rows] / 255), labels[rows].long()).backward()
        optimiser.step()
    return lambda pixels: model(torch.tensor(pixels) / 255).softmax(1).detach().numpy()


def judged(made, fashion_mnist):
    judge, (known, _), (held_out, _) = (
        judge_for(fashion_mnist),
        *(read_idx(fashion_mnist, part) for part in ("train", "t10k")),
    )
    known = torch.tensor(known).flatten(1) / 255
    for name, images in (("generated", made), ("held-out", held_out[: len(made)])):
        odds = judge(images)
        nearest = torch.cdist(torch.tensor(images[:300]).flatten(1) / 255, known).amin(1)
        rarest = np.bincount(odds.argmax(1), None, 10).min() / len(odds)
        print(f"{name}: rarest class {rarest:.1%}, "
              f"confidence {odds.max(1).mean():.3f}, distance to the nearest training image "
              f"{nearest.median():.2f} (least {nearest.min():.2f})", flush=True)  # fmt: skip


def images(folder, options):
    choices = "--data", options.fashion_mnist, "--task", "generate"
    _, seconds = trained(folder, *choices, device=options.device)
    in_process("sample", folder / "run", "--count", 1000, "--out", folder / "new")
    print(f"Trained in {seconds:.0f} s")
    judged(
        np.array([Image.open(e) for e in sorted((folder / "new").iterdir())]), options.fashion_mnist
    )


def few_labels(folder, options):
    """The contrastive template on its own data, then 100 labelled images that it has not seen."""
    _, seconds = trained(folder, "--template", "contrastive", device=options.device)
    print(f"Trained without labels in {seconds:.0f} s")
    (pixels, labels), test = (read_idx(options.fashion_mnist, each) for each in ("train", "t10k"))
    for seed in options.seeds:
        rows = np.concatenate(
            [np.flatnonzero(labels == n)[::-1][10 * seed :][:10] for n in range(10)]
        )
        write_idx(data := folder / f"labelled {seed}", "train", pixels[rows], labels[rows])
        write_idx(data, "t10k", *(each[-2000:] for each in test))
        for name, start in (("random weights", None), ("contrastive", folder / "run")):
            (own := folder / f"{name} {seed}").mkdir()
            choices = "--template", "small-cnn", "--data", data
            report, _ = trained(own, *choices, seed=seed, device=options.device, start_from=start)
            print(
                f"seed {seed}, from {name}: {report['metrics']['test']['accuracy']:.1%}", flush=True
            )


def main():
    arguments = parser(__doc__)
    arguments.add_argument("what", choices=["points", "images", "few-labels"])
    arguments.add_argument("--templates", nargs="+", default=["gan", "diffusion"])
    arguments.add_argument("--shapes", nargs="+", default=list(SHAPES), choices=SHAPES)
    arguments.add_argument("--seeds", nargs="+", type=int, default=range(5))
    arguments.add_argument("--rows", type=int, default=4000)
    arguments.add_argument("--other-units", action="store_true", help="unequal scales and offsets")
    options = arguments.parse_args()
    if options.what != "points":
        with tempfile.TemporaryDirectory() as scratch:
            (images if options.what == "images" else few_labels)(Path(scratch), options)
        return
    for case in product(options.templates, options.shapes, options.seeds):
        with tempfile.TemporaryDirectory() as scratch:
            points(Path(scratch), options, *case)


if __name__ == "__main__":
    main()
