"""Test scores on real data, with each template's own recipe and no other setting."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold

from layerloom.runtime.graphs import Graphs
from tests.benchmarks.common import layerloom, parser
from tests.helpers import SHARED, read_csv, read_idx, write_csv, write_pngs

# Each template's data within the shared folder (None is Fashion-MNIST), options and seeds.
CASES = {
    "lenet5": (None, [], 1),
    "tabular-mlp": ("tables/penguins.csv", ["--target", "species"], 1),
    "small-cnn": (None, [], 1),
    "lstm": (None, [], 1),
    "gru": (None, [], 1),
    "text-lstm": ("text/SMSSpamCollection", ["--target", "1"], 1),
    "char-rnn": ("text/tinyshakespeare.txt", [], 1),
    "forecast-lstm": ("timeseries/daily-min-temperatures.csv", ["--target", "Temp"], 1),
    "gcn": ("graphs/cora", [], 5),
    "gat": ("graphs/cora", [], 5),
    "gin": ("graphs/MUTAG", [], 5),
}


def write_folds(source, folder):
    """The graphs ten times over, each time with another tenth marked as the test set."""
    graphs = Graphs(source)
    labels = graphs.labels("label").codes
    nodes, ids = graphs.nodes.head(graphs.nodes.count), np.arange(graphs.count) + 1
    for fold, (_, test) in enumerate(
        StratifiedKFold(10, shuffle=True, random_state=0).split(ids, labels)
    ):
        (path := folder / f"fold{fold}").mkdir()
        parts = np.where(np.isin(ids - 1, test), "test", "train")
        write_csv(path / "nodes.csv", [graphs.nodes.columns, *nodes])
        write_csv(path / "edges.csv", [["source", "target"], *(graphs.edges.T + 1)])
        write_csv(
            path / "graphs.csv", [["id", "split", "label"], *zip(ids, parts, labels, strict=True)]
        )
        yield path


def measure(name, folder, options):
    place, arguments, seeds = CASES[name]
    data = SHARED / place if place else options.fashion_mnist
    projects = []
    for index, path in enumerate(write_folds(data, folder) if name == "gin" else [data]):
        projects.append(folder / f"{index}.layerloom")
        layerloom("new", projects[-1], "--template", name, "--data", path, *arguments)

    def train(project, seed):
        out = project.with_suffix(f".{seed}")
        return layerloom(
            "train", project, "--out", out, "--seed", seed, "--device", options.device, "--json"
        )

    with ThreadPoolExecutor(options.jobs) as pool:
        runs = list(pool.map(train, projects * seeds, np.repeat(range(seeds), len(projects))))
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
        layerloom(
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
    options.add_argument("--jobs", type=int, default=1, help="runs at a time")
    options = options.parse_args()
    for name in options.templates:
        with tempfile.TemporaryDirectory() as scratch:
            print(measure(name, Path(scratch), options), flush=True)


if __name__ == "__main__":
    main()
