"""Test scores on real data, with each template's own recipe and no other setting."""

import tempfile
from pathlib import Path

import numpy as np

from tests.benchmarks.common import in_process, parser
from tests.helpers import SHARED, read_csv, read_idx, write_pngs

# Each template's data within the shared folder (None is Fashion-MNIST), options and seeds.
CASES = {
    "lenet5": (None, [], 1),
    "tabular-mlp": ("tables/penguins.csv", ["--target", "species"], 1),
    "small-cnn": (None, [], 1),
    "lstm": (None, [], 1),
    "gru": (None, [], 1),
    "text-lstm": ("text/SMSSpamCollection", ["--target", "1"], 1),
    "char-rnn": ("text/tinyshakespeare.txt", [], 1),
    "gpt": ("text/tinyshakespeare.txt", [], 1),
    "forecast-lstm": ("timeseries/daily-min-temperatures.csv", ["--target", "Temp"], 1),
    "gcn": ("graphs/cora", [], 5),
    "gat": ("graphs/cora", [], 5),
    "gin": ("graphs/MUTAG", [], 5),
}


def measure(name, folder, options):
    place, arguments, seeds = CASES[name]
    data = SHARED / place if place else options.fashion_mnist
    projects = []
    folds = [["--set", "split.folds=10", "--set", f"split.fold={n + 1}"] for n in range(10)]
    for index, fold in enumerate(folds if name == "gin" else [[]]):
        projects.append(folder / f"{index}.layerloom")
        in_process("new", projects[-1], "--template", name, "--data", data, *arguments, *fold)

    def train(project, seed):
        out = project.with_suffix(f".{seed}")
        return in_process(
            "train", project, "--out", out, "--seed", seed, "--device", options.device, "--json"
        )

    runs = [train(project, seed) for seed in range(seeds) for project in projects]
    means = {
        part: {
            key: round(float(np.mean([run["metrics"][part][key] for run in runs])), 4)
            for key in scores
        }
        for part, scores in runs[0]["metrics"].items()
    }
    line = f"{name}, mean of {len(runs)}: {means}, {runs[0]['seconds']:.0f} s a run"
    if name == "lenet5":
        images, labels = read_idx(data, "t10k")
        in_process(
            "predict",
            runs[0]["run"],
            write_pngs(folder / "pngs", images),
            "--out",
            folder / "out.csv",
        )
        found = [int(row["prediction"]) for row in read_csv(folder / "out.csv")]
        line += f"; predict on PNG files {np.mean(found == labels):.4f}"
    return line


def main():
    options = parser(__doc__)
    options.add_argument("templates", nargs="*", default=list(CASES))
    options = options.parse_args()
    for name in options.templates:
        with tempfile.TemporaryDirectory() as scratch:
            print(measure(name, Path(scratch), options), flush=True)


if __name__ == "__main__":
    main()
