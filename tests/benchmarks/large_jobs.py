"""Whole commands on many rows, folds, trials and classes, as medians of wall and CPU seconds.

Where a careful person would write a script instead, it is timed too. That needs pandas.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.benchmarks.common import layerloom

RATES = 0.0003, 0.001, 0.003, 0.01, 0.02, 0.03, 0.05, 0.1
EPOCHS = 40


def network():
    """As the template tabular-mlp."""
    from torch import nn

    first, second = nn.Linear(20, 64), nn.Linear(64, 64)
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), nn.Linear(64, 2))


def predict_by_hand(path, out):
    import pandas as pd
    import torch

    x = torch.from_numpy(pd.read_csv(path, usecols=range(20), dtype="float32").to_numpy())
    model, mean, deviation = network().eval(), torch.zeros(20), torch.ones(20)
    with torch.inference_mode():
        odds = torch.cat([model((each - mean) / deviation).softmax(1) for each in x.split(4096)])
    columns = {"prediction": odds.argmax(1), "p_0": odds[:, 0], "p_1": odds[:, 1]}
    pd.DataFrame(columns).to_csv(out, index=False)


def fit_by_hand(x, y, train, test, rate, rivals):
    """The loss on `test`, with the weights of the best epoch."""
    import torch
    from torch.nn.functional import cross_entropy

    torch.set_num_threads(1)
    held, train = train[: len(x) * 15 // 100], train[len(x) * 15 // 100 :]
    x = (x - x[train].mean(0)) / x[train].std(0)
    if rivals:
        from sklearn.ensemble import HistGradientBoostingClassifier
        from sklearn.linear_model import LogisticRegression

        for rival in (LogisticRegression(), HistGradientBoostingClassifier()):
            rival.fit(x[train], y[train]).predict_proba(x[test])
    x, y, model, best = torch.tensor(x).float(), torch.tensor(y), network(), (9e9, {})
    optimiser = torch.optim.AdamW(model.parameters(), rate, fused=True)
    steps = EPOCHS * -(-len(train) // 32)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps)
    for _ in range(EPOCHS):
        for rows in torch.tensor(train)[torch.randperm(len(train))].split(32):
            optimiser.zero_grad()
            cross_entropy(model(x[rows]), y[rows]).backward()
            optimiser.step()
            schedule.step()
        with torch.no_grad():
            if (loss := cross_entropy(model(x[held]), y[held]).item()) < best[0]:
                best = loss, {name: each.clone() for name, each in model.state_dict().items()}
    model.load_state_dict(best[1])
    return cross_entropy(model(x[test]), y[test]).item()


def repeat_by_hand(path, over):
    """On every core, with joblib."""
    import numpy as np
    from joblib import Parallel, delayed

    table = np.loadtxt(path, delimiter=",", skiprows=1)
    x, y, rows = table[:, :20], table[:, 20].astype(int), np.arange(len(table))
    jobs = [(rows[rows % 7 > 0], rows[::7], rate, False) for rate in RATES]
    if over == "folds":
        jobs = [(rows[rows % 5 != n], rows[n::5], 0.003, True) for n in range(5)]
        jobs.append((rows, rows, 0.003, False))
    print(Parallel(-1)(delayed(fit_by_hand)(x, y, *job) for job in jobs))


def write_table(path, rows, classes=2):
    import duckdb
    import numpy as np

    random = np.random.default_rng(0)
    y = random.permutation(rows) % classes
    x = random.normal(size=(classes, 20))[y] * min(1, classes / 10) + random.normal(size=(rows, 20))
    columns = {f"x{n}": each.round(3) for n, each in enumerate(x.T)} | {"y": y}
    with duckdb.connect() as database:
        database.register("samples", columns)
        database.table("samples").write_csv(str(path))
    return path


class Timer:
    def __init__(self, options, folder):
        self.options, self.folder, self._count = options, folder, 0

    def fresh(self):
        self._count += 1
        return self.folder / f"out-{self._count}"

    def compare(self, title, **sides):
        """Each side gives Python's arguments and any further environment. They take turns."""
        found = {name: [] for name in sides}
        for _ in range(self.options.rounds):
            for name, side in sides.items():
                words, environment = side()
                command = [sys.executable, *map(str, words)]
                began, before = time.perf_counter(), sum(os.times()[2:4])
                subprocess.run(
                    command, env=os.environ | environment, capture_output=True, check=True
                )
                found[name].append((time.perf_counter() - began, sum(os.times()[2:4]) - before))
        times = {name: map(median, zip(*each, strict=True)) for name, each in found.items()}
        cells = ("{} {:.2f} s ({:.2f} CPU)".format(name, *each) for name, each in times.items())
        print(f"{title}: {'; '.join(cells)}", flush=True)


def ours(*words, **environment):
    return ["-m", "layerloom", *words], environment


def by_hand(function, *arguments):
    call = f"{function}(*{list(map(str, arguments))})"
    return ["-c", f"from tests.benchmarks.large_jobs import *; {call}"], {}


def small_project(timer, rows=2000):
    data, project = write_table(timer.folder / "small.csv", rows), timer.folder / "p.layerloom"
    words = "new", project, "--template", "tabular-mlp", "--data", data, "--target", "y", "--force"
    return data, project, words


def predict(timer):
    _, project, new = small_project(timer)
    path, run = write_table(timer.folder / "long.csv", 1_000_000), timer.fresh()
    earlier = {"PYTHONPATH": timer.options.earlier} if timer.options.earlier else {}
    for words in (new, ("train", project, "--epochs", 1, "--out", run)):  # Both can read its run.
        command = [sys.executable, "-m", "layerloom", *map(str, words)]
        subprocess.run(command, env=os.environ | earlier, capture_output=True, check=True)

    def side(**environment):
        return lambda: ours("predict", run, path, "--out", f"{timer.fresh()}.csv", **environment)

    others = {"earlier": side(**earlier)} if earlier else {}
    others["script"] = lambda: by_hand("predict_by_hand", path, timer.fresh())
    timer.compare("predict, 1,000,000 rows", ours=side(), **others)


def repeats(timer):
    for rows in (2000, 20_000):
        repeats_on(timer, rows)


def repeats_on(timer, rows):
    data, project, new = small_project(timer, rows)
    layerloom(*new)
    grid = "--method", "grid", "--set", f"learning_rate={','.join(map(str, RATES))}"
    for over, words in (("folds", ["cross-validate"]), ("rates", ["sweep", *grid])):
        words = *words, project, "--epochs", EPOCHS, "--device", "cpu", "--out"
        timer.compare(
            f"{words[0]} over {over}, {rows:,} rows",
            ours=lambda words=words: ours(*words, timer.fresh()),
            one_core=lambda words=words: ours(*words, timer.fresh(), OMP_NUM_THREADS="1"),
            script=lambda over=over: by_hand("repeat_by_hand", data, over),
        )


def classes(timer):
    def project_with(count, rows):
        data, project = timer.folder / f"{count}.csv", timer.folder / f"{count}.layerloom"
        write_table(data, rows, count)
        layerloom("new", project, "--data", data, "--target", "y", "--task", "classify")
        return project

    def first_results():
        shutil.copytree(run, copy := timer.fresh())
        return ours("results", copy)

    layerloom("train", project_with(500, 10_000), "--epochs", 3, "--out", run := timer.fresh())
    timer.compare("results, 500 classes in 10,000 rows", first=first_results)
    layerloom("results", run)
    timer.compare("The same", again=lambda: ours("results", run))
    words = "train", project_with(5000, 50_000), "--epochs", 1, "--out"
    timer.compare(
        "One epoch, 5,000 classes in 50,000 rows", ours=lambda: ours(*words, timer.fresh())
    )


def main():
    jobs = {each.__name__: each for each in (predict, repeats, classes)}
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("jobs", nargs="*", default=list(jobs), help=", ".join(jobs))
    options.add_argument("--rounds", type=int, default=3)
    options.add_argument(
        "--earlier", metavar="PYTHONPATH", help="of a version to set predict beside"
    )
    options = options.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        timer = Timer(options, Path(scratch))
        for name in options.jobs:
            jobs[name](timer)


if __name__ == "__main__":
    main()
