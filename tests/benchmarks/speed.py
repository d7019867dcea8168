"""Training speed of `layerloom train`, alternating with a stock PyTorch loop; medians."""

import json
import tempfile
from pathlib import Path
from statistics import median

import numpy as np

from tests.benchmarks.common import layerloom, parser, python
from tests.helpers import write_csv


def write_table(path, rows):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, 20)).round(4)
    y = x[:, 0] * x[:, 1] + x[:, 2:8].sum(axis=1) / 2 + random.normal(0, 0.5, rows) > 0
    body = [[*values, int(label)] for values, label in zip(x.tolist(), y, strict=True)]
    return write_csv(path, [[*(f"x{n}" for n in range(20)), "y"], *body])


def main():
    options = parser(__doc__)
    options.add_argument(
        "--templates", nargs="*", default=["tabular-mlp", "mlp", "lenet5", "small-cnn"]
    )
    options.add_argument("--epochs", type=int, default=2)
    options.add_argument("--rounds", type=int, default=3)
    options = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table = write_table(Path(scratch) / "table.csv", 100_000)
        for name in options.templates:
            data = table if name == "tabular-mlp" else options.fashion_mnist
            project = Path(scratch) / f"{name}.layerloom"
            layerloom("new", project, "--template", name, "--data", data)
            recipe = json.dumps(json.loads(project.read_text())["recipe"])
            ours, stock = [], []
            for _ in range(options.rounds):
                run = layerloom(
                    "train",
                    project,
                    "--epochs",
                    options.epochs,
                    "--device",
                    options.device,
                    "--json",
                )
                ours.append(run["samples_per_second"])
                peer = json.loads(
                    python(
                        "-m",
                        "tests.benchmarks.stock_loop",
                        name,
                        data,
                        options.epochs,
                        options.device,
                        recipe,
                    )
                )
                stock.append(peer["samples_per_second"])
            print(
                f"{name}: {median(ours):,.0f} against {median(stock):,.0f} samples/s, "
                f"{median(ours) / median(stock):.2f}×; validation loss "
                f"{run['metrics']['validation']['loss']:.3f} against {peer['loss']:.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
