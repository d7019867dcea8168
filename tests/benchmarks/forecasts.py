"""The suggested forecast against the last value and the last season.

python -m tests.benchmarks.forecasts [SEED [NAME...]]
python -m tests.benchmarks.forecasts FILE.csv:TARGET:SEASON:HORIZON...
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from layerloom.project.data_settings import SeriesOptions
from layerloom.training.monitor import Monitor
from layerloom.workflows.starting import new_project
from layerloom.workflows.training import train
from tests.helpers import SHARED, write_csv

# The file, the target, the season, and the longer horizon.
REAL = {
    "bikes by day": ("bike_sharing_day.csv", "cnt", 7, 14),
    "bikes by hour": ("bike_sharing_hour.csv", "cnt", 24, 24),
    "temperatures": ("daily-min-temperatures.csv", "Temp", 365, 14),
    "sunspots": ("monthly-sunspots.csv", "Sunspots", 12, 12),
}


def generated(seed):
    """Each series' values, the unit of its dates if it has any, and its season."""
    noise = np.random.default_rng(seed).normal

    def cycle(count, season):
        return np.resize(noise(size=season), count)

    t = np.arange(2000)
    yield "trend", 0.1 * t[:500] + noise(size=500), "D", 7
    yield "trend, season", 0.2 * t[:300] + 3 * cycle(300, 12) + noise(size=300), "M", 12
    yield "short season", 0.1 * t[:72] + 4 * cycle(72, 12) + noise(size=72), "M", 12
    growth = np.exp(0.01 * t[:144] + 0.15 * cycle(144, 12) + 0.03 * noise(size=144))
    yield "growing season", growth, "M", 12
    for name, at in (("early", 300), ("late", 720)):
        values = 0.01 * t[:800] + 2 * cycle(800, 7) + 12 * (t[:800] > at) + noise(size=800)
        yield f"{name} shift", values, "D", 7
    yield "no dates", 0.02 * t[:600] + 3 * np.sin(t[:600] * np.pi / 10) + noise(size=600), "", 20
    yield "random walk", noise(size=1000).cumsum(), "D", 7
    yield "short walk", noise(size=200).cumsum(), "M", 12
    yield "long walk", noise(size=4000).cumsum(), "D", 7


def measure(name, path, target, season, horizon, folder):
    start, options = time.process_time(), SeriesOptions(horizon=horizon)
    project = new_project(None, path, [target], "forecast", lambda s: s.replace(series=options))
    assessment, _ = train(project, folder / f"{name} {horizon}", "cpu", Monitor())
    dataset, report = assessment.probed.dataset, assessment.run.report()
    values, rows = dataset.fields["past"][:, -1, 0], dataset.splits.test
    steps = np.arange(1, horizon + 1)
    truth = values[rows[:, None] + steps]
    rivals = values[rows, None], values[rows[:, None] + steps - season * -(-steps // season)]
    last, seasonal = (np.sqrt(np.mean((each - truth) ** 2)) for each in rivals)
    ours, coverage = (report.metrics["test"].get(each, 0) for each in ("rmse", "coverage"))
    print(
        f"| {name} | {horizon} | {ours:.4g} | {last:.4g} | {seasonal:.4g} | "
        f"{ours / min(last, seasonal):.2f} | {coverage:.0%} | {time.process_time() - start:.1f} |",
        flush=True,
    )


def usual_cases(folder, seed="0", *names):
    cases = {n: (SHARED / "timeseries" / file, *rest) for n, (file, *rest) in REAL.items()}
    for name, values, unit, season in generated(int(seed)):
        dates = [np.datetime64("1990-01", unit) + np.arange(len(values))] if unit else []
        rows = [["date", "v"] if unit else ["v"], *zip(*dates, values.round(4), strict=True)]
        path = write_csv(folder / f"{name}.csv", rows)
        cases[name] = path, "v", season, 14 if season == 7 else season
    return {n: case for n, case in cases.items() if not names or any(each in n for each in names)}


def given_cases(*arguments):
    return {
        f"{Path(path).stem} {target}": (Path(path), target, int(season), int(horizon))
        for path, target, season, horizon in (each.rsplit(":", 3) for each in arguments)
    }


def main(*arguments):
    print("| Series | Horizon | RMSE | Last value | Last season | Ratio | Coverage | CPU seconds |")
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        are_given = arguments and ":" in arguments[0]
        cases = given_cases(*arguments) if are_given else usual_cases(folder, *arguments)
        for name, (path, target, season, longer) in cases.items():
            if path.exists():
                for horizon in (1, longer):
                    measure(name, path, target, season, horizon, folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
