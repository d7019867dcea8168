"""Test scores with each template's own recipe, and whether predict on PNG files agrees."""

import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.common import layerloom, parser
from tests.helpers import SHARED, read_csv, read_idx, write_pngs


def main():
    options = parser(__doc__)
    options.add_argument("--templates", nargs="*", default=["lenet5"])
    options.add_argument("--seeds", type=int, default=1)
    options = options.parse_args()
    cases = [(name, [options.fashion_mnist]) for name in options.templates]
    if (penguins := SHARED / "tables/penguins.csv").exists():
        cases.append(("tabular-mlp", [penguins, "--target", "species"]))
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        images, labels = read_idx(options.fashion_mnist, "t10k")
        pngs = write_pngs(folder / "pngs", images)
        for name, data in cases:
            project = folder / f"{name}.layerloom"
            layerloom("new", project, "--template", name, "--data", *data)
            for seed in range(options.seeds):
                run = layerloom(
                    "train", project, "--seed", seed, "--device", options.device, "--json"
                )
                line = f"{name}, seed {seed}: {run['metrics']['test']}, {run['seconds']:.1f} s"
                if data[0] == options.fashion_mnist and "accuracy" in run["metrics"]["test"]:
                    layerloom("predict", run["run"], pngs, "--out", folder / "out.csv")
                    found = [int(row["prediction"]) for row in read_csv(folder / "out.csv")]
                    line += f"; predict on PNG files {np.mean(found == labels):.4f}"
                print(line, flush=True)


if __name__ == "__main__":
    main()
