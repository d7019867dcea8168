"""The suggested forecast, against rivals that are worked out here from the values."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view

from layerloom.data.loading import load_dataset
from layerloom.runs.folder import Run
from layerloom.runtime.kinds.series.least_squares import smoother
from layerloom.storage.project_file import load_project
from tests.helpers import read_csv, write_csv

NOISE = np.random.default_rng(0).normal(size=600)
STEPS = np.arange(600)
DAYS = np.datetime64("2020-01-01") + STEPS
WEEK = np.resize([0, 3, 1, -2, 5, -4, 2], 600)


def forecast(cli, rows, *options):
    write_csv("t.csv", rows)
    cli("new", "p.layerloom", "--data", "t.csv", "--target", "v", "--task", "forecast", *options)
    cli("train", "p.layerloom", "--out", "run", "--epochs", "2")
    cli("predict", "run", "t.csv", "--out", "p.csv")
    return read_csv("p.csv")


@pytest.mark.parametrize(
    ("values", "most"), [(0.5 * STEPS + WEEK + NOISE, 0.5), (NOISE.cumsum(), 1.03)]
)
def test_a_trend_is_followed_and_a_random_walk_is_left_alone(cli, values, most):
    rows = [["date", "v"], *zip(DAYS, values, strict=True)]
    answers = forecast(cli, rows, "--set", "series.horizon=7")[-87:-7]
    ours = np.array([[float(row[f"prediction_v+{n}"]) for n in range(1, 8)] for row in answers])
    places = STEPS[-87:-7, None] + np.arange(1, 8)
    errors = [
        each - values[places] for each in (ours, values[places[:, :1] - 1], values[places - 7])
    ]
    ours, last, season = (np.sqrt(np.mean(each**2)) for each in errors)
    assert ours < most * min(last, season)


def test_a_holiday_that_is_known_in_advance_is_forecast(cli):
    holiday = (np.random.default_rng(1).random(600) < 0.1).astype(int)
    holiday[-3:] = 0, 1, 0
    values = [*(50 + WEEK + NOISE - 20 * holiday)[:-3], "", "", ""]
    rows = [["date", "holiday", "v"], *zip(DAYS, holiday, values, strict=True)]
    last = forecast(cli, rows, "--set", "series.horizon=3", "--set", "series.known=holiday")[-1]
    assert last["after"] == str(DAYS[-4])
    ahead = np.array([float(last[f"prediction_v+{n}"]) for n in (1, 2, 3)]) - WEEK[-3:]
    assert ahead[1] < 40 < min(ahead[0], ahead[2])
    said = cli("predict", "run", write_csv("now.csv", rows[:-3]), "--out", "p.csv").err
    assert "add 3 rows after it" in said
    assert (
        "'v' is none"
        in cli(
            "new",
            "q.layerloom",
            "--data",
            "t.csv",
            "--target",
            "v",
            "--task",
            "forecast",
            "--set",
            "series.known=v",
            status=1,
        ).err
    )


def test_a_short_series_that_grows_is_followed(cli):
    values = np.exp(0.03 * STEPS[:60] + 0.01 * NOISE[:60])
    rows = [["year", "v"], *zip(range(1960, 2020), values, strict=True)]
    ahead = float(forecast(cli, rows, "--set", "series.horizon=5")[-6]["prediction_v+5"])
    assert abs(ahead - values[-1]) < 0.5 * (values[-1] - values[-6])


def test_a_season_is_found_without_dates(cli):
    rows = [["v"], *zip(np.resize(3 * NOISE[:17], 600) + NOISE[::-1], strict=True)]
    forecast(cli, rows)
    with open("run/encoding.json", encoding="utf-8") as file:
        assert json.load(file)["fields"]["past"]["seasons"] == [17]


def test_results_have_dates_a_band_for_each_step_and_the_last_season(cli):
    months = np.datetime64("2001-01") + np.arange(240)
    values = np.resize(4 * NOISE[-12:], 240) + 0.1 * STEPS[:240] + NOISE[:240]
    last = forecast(
        cli, [["month", "v"], *zip(months, values, strict=True)], "--set", "series.horizon=12"
    )[-1]
    cli("view", "run", "ahead-table", "--out", "a.csv")
    ahead = read_csv("a.csv")
    assert [row["date"] for row in ahead] == [f"2021-{n:02}-01" for n in range(1, 13)]
    for name, own in (("forecast", "prediction"), ("lower", "lower"), ("upper", "upper")):
        shown = [float(row[name].replace("−", "-")) for row in ahead]
        assert shown == pytest.approx([float(last[f"{own}_v+{n}"]) for n in range(1, 13)], 1e-3)
    told = cli("results", "run", "--json").json
    rows = load_dataset(load_project(Path("p.layerloom")).data)
    places = rows.splits.test[:, None] + rows.encoding.targets.window + np.arange(12)
    expected = np.sqrt(np.mean((values[places] - values[places - 12]) ** 2))
    assert told["rivals"]["the last season of 12 steps"]["rmse"] == pytest.approx(expected, 1e-4)
    chart = rows.kind.chart(rows).series[0]
    assert chart.y == pytest.approx(values, abs=1e-4)
    assert chart.x[-1] == months[-1].astype("M8[s]").astype(float)


def test_an_interval_grows_with_its_series_and_a_flat_window_still_has_one(cli):
    values = np.exp(0.008 * STEPS) * (10 + NOISE)
    answers = forecast(cli, [["date", "v"], *zip(DAYS, values, strict=True)])
    tested = len(load_dataset(load_project(Path("p.layerloom")).data).splits.test)
    lower, upper = (np.array([float(e[n]) for e in answers[:-1]]) for n in ("lower", "upper"))
    held = ((lower <= values[-len(lower) :]) & (values[-len(lower) :] <= upper))[-tested:].mean()
    assert 0.83 < held < 0.98 and (upper - lower)[-1] > 20 * (upper - lower)[0]
    assert Run(Path("run")).report().metrics["test"]["coverage"] == pytest.approx(held)
    flat = write_csv("flat.csv", [["date", "v"], *([day, 9] for day in DAYS[:60])])
    cli("predict", "run", flat, "--out", "p.csv")
    assert all(float(each["lower"]) < float(each["upper"]) for each in read_csv("p.csv"))


@pytest.mark.parametrize("seed", range(12))
def test_a_season_is_never_lost_for_lack_of_windows(seed):
    noise = np.random.default_rng(seed).normal
    rows = sliding_window_view(4 * np.resize(noise(size=12), 72) + noise(size=72), 37)
    windows, ahead = rows[:, :25] - rows[:, 24:25], rows[:, 25:] - rows[:, 24:25]
    ours = windows @ smoother(windows[:15], ahead[:15], [12])
    assert np.std((ours - ahead)[15:]) < 1.15 * np.std((windows[:, -12:] - ahead)[15:])
