"""Test accuracy in float32 and in mixed precision, over seeds, on Fashion-MNIST."""

import tempfile
from pathlib import Path
from statistics import mean, stdev

from layerloom.workflows.starting import new_project
from tests.benchmarks.common import parser, unpacked_images
from tests.helpers import train, with_recipe


def main():
    options = parser(__doc__)
    options.add_argument("templates", nargs="*", default=["mlp", "lenet5", "small-cnn", "lstm"])
    options.add_argument("--images", type=int, default=10_000)
    options.add_argument("--epochs", type=int, default=6)
    options.add_argument("--seeds", type=int, default=3)
    options = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        data = unpacked_images(options.fashion_mnist, Path(scratch, "images"), options.images)
        for name in options.templates:
            project = with_recipe(new_project(name, data), epochs=options.epochs)
            for precision in ("float32", "mixed"):
                scores = []
                for seed in range(options.seeds):
                    changed = with_recipe(project, precision=precision, seed=seed)
                    folder = Path(scratch, f"{name} {precision} {seed}")
                    run = train(changed, folder, options.device)
                    scores.append(run.report().metrics["test"]["accuracy"])
                print(f"{name}, {precision}: {mean(scores):.2%} ± {stdev(scores):.2%}", flush=True)


if __name__ == "__main__":
    main()
