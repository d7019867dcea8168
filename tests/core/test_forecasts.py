"""Series with holes, with a time in several columns, and several to a table.

Each value says where it stands, so a window shows which rows it was made from.
"""

from datetime import datetime, timedelta

import numpy as np
import pytest

from layerloom.data.loading import load_dataset
from layerloom.project.data_settings import SeriesOptions
from layerloom.runtime.base.errors import UserError
from tests.helpers import answered, data_at, loaded, read_csv, said, write_csv

START = datetime(2021, 1, 4)


def day(number, form="%F"):
    return (START + timedelta(float(number))).strftime(form)


def forecast(folder, rows):
    return loaded(folder, rows, task="forecast", targets=("v",), series=SeriesOptions(window=4))


def samples(dataset, rows=None):
    """The past values and the target of each sample in use."""
    rows = np.concatenate(dataset.splits) if rows is None else rows
    place = dataset.encoding.fields["past"].feature_names().index("v")
    return np.column_stack([dataset.fields["past"][rows, :, place], dataset.fields["v"][rows]])


@pytest.mark.parametrize("form", ["%F", "%Y%m%d"])
def test_no_window_spans_a_hole(tmp_path, form):
    days = [*range(40), *range(90, 130)]
    dataset = forecast(tmp_path, [["date", "v"], *([day(n, form), n] for n in days)])
    assert samples(dataset).tolist() == [list(range(n, n + 5)) for n in days if n + 4 in days]
    assert "the longest, of 51 steps" in " ".join(dataset.notes)
    rows = [["date", "v"], *([day(n, form), n] for n in days[:42])]
    source = dataset.encoding.open(write_csv(tmp_path / "new.csv", rows), to_predict=True)
    assert source.answered(source.count).tolist() == list(range(37))
    assert "no forecast past the end" in source.notes[-1]


def test_a_missing_step_or_value_takes_the_one_before_and_is_no_target(tmp_path):
    rows = [["date", "v"], *([day(n), "" if n == 30 else n] for n in range(60) if n != 10)]
    found = samples(forecast(tmp_path, rows)).tolist()
    assert [8, 9, 9, 11, 12] in found and [28, 29, 29, 31, 32] in found
    assert all(each[-1] > each[-2] for each in found)


def test_weekends_and_nights_are_the_rhythm_of_the_data(tmp_path):
    days = [n for n in range(70) if n % 7 < 5]
    dataset = forecast(tmp_path, [["date", "v"], *([day(n), n] for n in days)])
    assert samples(dataset).tolist() == [days[n : n + 5] for n in range(46)]
    assert "differ in length" in " ".join(dataset.notes)
    rows = [[f"{day(n // 4)} {10 + n % 4}:00", n] for n in range(60)]
    dataset = forecast(tmp_path, [["date", "v"], *rows])
    assert len(samples(dataset)) == 56 and "too often" in " ".join(said(dataset))


@pytest.mark.parametrize(
    ("names", "forms", "days"),
    [
        ("year month", "%Y %m", 365.25 / 12),
        ("Year Month", "%Y %b", 365.25 / 12),
        ("month", "%Y%m", 365.25 / 12),
        ("year doy", "%Y %j", 9),
        ("year month day hour", "%Y %m %d %H", 1 / 4),
        ("Date Time", "%F %T", 1 / 4),
        ("date hr", "%F %H", 1 / 4),
        ("Date Hour", "%F %H%M", 1 / 16),
        ("Year Period", "%Y M%m", 365.25 / 12),
    ],
)
def test_a_time_in_several_columns(tmp_path, names, forms, days):
    rows = [[*day(n * days, forms).split(), n] for n in np.random.default_rng(0).permutation(80)]
    dataset = forecast(tmp_path, [[*names.split(), "v"], *rows])
    assert samples(dataset).tolist() == [list(range(n, n + 5)) for n in range(76)]


@pytest.mark.parametrize("interleaved", [False, True])
@pytest.mark.parametrize(
    ("names", "cells"),
    [
        ("date shop", lambda n, series: [day(n), "abcd"[series]]),
        ("year country", lambda n, series: [1950 + n, "abcd"[series]]),
        ("date store item", lambda n, series: [day(n), series // 2, series % 2]),
        ("unit cycle", lambda n, series: [series + 1, n]),
        ("patient", lambda n, series: [f"P{series}"]),
    ],
)
def test_several_series_stay_apart_and_are_cut_at_one_time(tmp_path, names, cells, interleaved):
    places = [(n, series) for series in range(4) for n in range(40)]
    rows = [[*cells(*at), at[0] + 100 * at[1]] for at in (sorted if interleaved else list)(places)]
    dataset = forecast(tmp_path, [[*names.split(), "v"], *rows])
    found = samples(dataset)
    assert len(found) == 4 * 36 and (np.diff(found) == 1).all()
    train, validation, test = (samples(dataset, part)[:, -1] % 100 for part in dataset.splits)
    assert train.max() < validation.min() and validation.max() < test.min()


def test_a_missing_time_does_not_let_a_late_series_train_on_the_future(tmp_path):
    rows = [[day(n), "old", n] for n in range(100)] + [[day(n), "new", n] for n in range(60, 100)]
    rows[20][0] = ""
    dataset = forecast(tmp_path, [["date", "shop", "v"], *rows])
    train, _, test = (samples(dataset, part)[:, -1] for part in dataset.splits)
    assert train.max() < test.min()


def test_a_row_of_no_series_is_counted(tmp_path):
    rows = [["date", "shop", "v"], *([day(n // 2), n % 2 if n else "", n] for n in range(80))]
    dataset = forecast(tmp_path, rows)
    assert (np.diff(samples(dataset)) == 2).all() and "Left out 1 row" in " ".join(said(dataset))


def test_each_series_is_forecast_past_its_end(fit, predicted, tmp_path):
    rows = [["date", "shop", "v"], *([day(n // 2), "ab"[n % 2], n % 7] for n in range(80))]
    fit(
        write_csv(tmp_path / "t.csv", rows),
        "--task",
        "forecast",
        "--set",
        "series.window=8",
        epochs=1,
    )
    answers = predicted("t.csv")
    assert [(each["id"], each["after"]) for each in answers] == [
        (shop, day(n)) for shop in "ab" for n in range(7, 40)
    ]
    (alone,) = predicted(write_csv(tmp_path / "b.csv", [rows[0], *rows[-15::2]]))
    assert float(alone["prediction"]) == pytest.approx(float(answers[-1]["prediction"]), abs=1e-5)


def test_other_steps_than_in_training_are_refused(tmp_path):
    rows = [[day(n), n] for n in range(70)]
    dataset = forecast(tmp_path, [["date", "v"], *rows])
    with pytest.raises(UserError, match="7 times as long"):
        dataset.encoding.open(write_csv(tmp_path / "w.csv", [["date", "v"], *rows[::7]]))


def test_prediction_never_takes_several_series_for_one(tmp_path):
    rows = [["date", "v", "shop"]]
    rows += ([day(n), n + shop / 8, shop] for n in range(40) for shop in (100, 200, 999))
    several = forecast(tmp_path, rows).encoding
    (months := tmp_path / "months").mkdir()
    write_csv(months / "a.csv", rows[:61])
    write_csv(months / "b.csv", rows[:1] + rows[61:])
    source = several.open(months, to_predict=True)
    windows = source.steps.numbers("v").values[source.rows]
    assert (np.diff(windows)[np.diff(source.stretches) == 0] == 1).all()
    assert set(source.keys["id"]) == {"100", "200", "999"}
    unnamed = write_csv(tmp_path / "new.csv", [row[:2] for row in rows])
    with pytest.raises(UserError, match="no column 'shop'"):
        several.open(unnamed, to_predict=True)
    single = forecast(tmp_path, [row[:2] for row in rows[::3]]).encoding
    with pytest.raises(UserError, match="share a time"):
        single.open(unnamed, to_predict=True)


def in_order(count):
    return [list(range(n, n + 5)) for n in range(count - 4)]


def test_years_from_the_newest_keep_their_months_forwards(tmp_path):
    rows = [[2020 + y, f"M{m + 1:02d}", 12 * y + m] for y in (4, 3, 2, 1, 0) for m in range(12)]
    assert samples(forecast(tmp_path, [["Year", "Period", "v"], *rows])).tolist() == in_order(60)


@pytest.mark.parametrize("direction", [1, -1])
def test_quarter_hours_go_on_when_clocks_go_back(tmp_path, direction):
    rows = [[day((n - 4 * (n >= 12)) / 96, "%F %R"), n] for n in range(80)][::direction]
    assert samples(forecast(tmp_path, [["time", "v"], *rows])).tolist() == in_order(80)


@pytest.mark.parametrize("direction", [1, -1])
def test_joined_exports_may_overlap_if_they_agree(tmp_path, direction):
    rows = [[day(n), n] for n in (*range(35), *range(30, 60))][::direction]
    dataset = forecast(tmp_path, [["date", "v"], *rows])
    assert samples(dataset).tolist() == in_order(60)
    assert "without 5 repeated rows" in " ".join(dataset.notes)
    rows[32][1] += 0.5
    with pytest.raises(UserError, match=f"row {36 if direction > 0 else 31} of the data"):
        forecast(tmp_path, [["date", "v"], *rows])


@pytest.mark.parametrize(
    ("name", "cell", "reply"),
    [
        ("time", lambda n: day(n, "%j/%H/%y"), "Yes"),
        ("Saison", lambda n: f"{1930 + n}/{31 + n}", "Yes"),
        ("Sekunden", lambda n: 1_700_000_000 + 60 * n, "No"),
    ],
)
def test_an_unknown_order_waits_for_an_answer(tmp_path, name, cell, reply):
    rows = [[cell(n), n] for n in range(60)][:: 1 if reply == "Yes" else -1]
    path = write_csv(tmp_path / "t.csv", [[name, "v"], *rows])
    settings = data_at(path, task="forecast", targets=("v",), series=SeriesOptions(window=4))
    (question,) = load_dataset(settings).questions
    assert question.blocks and name in question
    dataset = load_dataset(answered(settings, question, reply))
    assert not dataset.questions and samples(dataset).tolist() == in_order(60)


def test_files_whose_times_follow_on_are_one_series(tmp_path):
    (folder := tmp_path / "set").mkdir()
    for name, start in ("jan", 0), ("feb", 30), ("mar", 60):
        rows = ([day(n), n] for n in range(start, start + 30))
        write_csv(folder / f"{name}.csv", [["date", "v"], *rows])
    settings = data_at(folder, task="forecast", targets=("v",), series=SeriesOptions(window=4))
    dataset = load_dataset(settings)
    assert samples(dataset).tolist() == in_order(90)
    assert dataset.encoding.open(folder, to_predict=True).lasts().sum() == 1
    (guess,) = (each for each in dataset.notes if "follow on" in each)
    assert len(samples(load_dataset(answered(settings, guess, "Each file")))) == 3 * 26
    write_csv(folder / "feb.csv", [["date", "v"], *([day(n), n] for n in range(30))])
    assert len(samples(load_dataset(settings))) == 3 * 26
    assert dataset.encoding.open(folder, to_predict=True).lasts().sum() == 3


def test_missing_values_do_not_narrow_the_interval(cli, fit, predicted, tmp_path):
    values = np.random.default_rng(0).normal(size=300).round(2)
    rows = [["date", "v"], *([day(n), each] for n, each in enumerate(values))]
    fit(write_csv(tmp_path / "t.csv", rows), epochs=1)
    usual = np.median([float(e["upper"]) - float(e["lower"]) for e in predicted("t.csv")])
    for row in rows[-40:-1]:
        row[1] = ""
    result = cli("predict", "run", write_csv(tmp_path / "new.csv", rows), "--out", "out.csv")
    last = read_csv("out.csv")[-1]
    assert float(last["upper"]) - float(last["lower"]) > 0.9 * usual
    assert "'v' is missing in 97% of the 30 steps" in result.out + result.err
