"""Recordings, series in rows and documents, from their files to their predictions."""

import numpy as np
import pytest

from layerloom.data.loading import load_dataset
from layerloom.project.data_settings import FileOptions, SeriesOptions
from layerloom.runtime.base.errors import UserError
from tests.helpers import answered, data_at, loaded, read_csv, shared, write_csv

COUNT, LENGTH = 40, 48
KINDS = np.array(["fast", "slow"] * (COUNT // 2))
_phases = np.random.default_rng(0).uniform(0, 6, (COUNT, 2, 1))
SIGNALS = np.sin(_phases + np.arange(LENGTH) * np.where(KINDS == "fast", 0.5, 0.15)[:, None, None])
SIGNALS = SIGNALS.round(3).astype(np.float32)  # recordings × channels × time


def steps(number):
    return [[t, *map(str, SIGNALS[number, :, t])] for t in range(LENGTH)]


def long_table(folder):
    rows = [[f"r{n:02d}", *row, KINDS[n]] for n in range(COUNT) for row in steps(n)]
    return write_csv(folder / "t.csv", [["recording", "time", "left", "right", "pace"], *rows])


def file_each(folder, header=(("time", "left", "right"),), place="{kind}/{n:02d}.csv", **dialect):
    for n, kind in enumerate(KINDS):
        path = folder / "set" / place.format(kind=kind, n=n)
        path.parent.mkdir(parents=True, exist_ok=True)
        rows = steps(n) if header else [row[1:] for row in steps(n)]
        write_csv(path, [*header, *rows], **dialect)
    return folder / "set"


def files_and_sheet(folder):
    path = file_each(folder, place="rec_{n:02d}.csv")
    write_csv(path / "labels.csv", [["id", "pace"], *enumerate(KINDS)])
    return path


def arrays_each(folder):
    for n, kind in enumerate(KINDS):
        (folder / "set" / kind).mkdir(parents=True, exist_ok=True)
        np.save(folder / "set" / kind / f"{n:02d}.npy", SIGNALS[n])
    return folder / "set"


def array(folder, order=(0, 1, 2)):
    np.savez(folder / "t.npz", X=SIGNALS.transpose(order), y=KINDS)
    return folder / "t.npz"


FORMS = {
    "long table": long_table,
    "a file each": file_each,
    "no header, spaces": lambda folder: file_each(folder, (), "{kind}/{n:02d}.txt", delimiter=" "),
    "files and a sheet": files_and_sheet,
    "an array each": arrays_each,
    "N×C×T": array,
    "N×T×C": lambda folder: array(folder, (0, 2, 1)),
    "C×T×N": lambda folder: array(folder, (1, 2, 0)),
}


@pytest.mark.parametrize("form", FORMS)
def test_recordings_read_the_same_however_they_are_kept(tmp_path, form):
    dataset = load_dataset(data_at(FORMS[form](tmp_path)))
    (signals, kinds), classes = dataset.fields.values(), dataset.schema.fields[1].classes
    found = {(each.T.tobytes(), classes[kind]) for each, kind in zip(signals, kinds, strict=True)}
    assert found == {(each.tobytes(), kind) for each, kind in zip(SIGNALS, KINDS, strict=True)}


def test_a_measurement_in_a_sheet_of_labels_is_predicted_as_a_number(tmp_path):
    path, speeds = files_and_sheet(tmp_path), [n * 1.25 + 0.5 for n in range(COUNT)]
    write_csv(path / "labels.csv", [["id", "speed"], *enumerate(speeds)])
    dataset = load_dataset(data_at(path, targets=("speed",)))
    assert dataset.fields["speed"].ravel().tolist() == speeds


def test_a_sheets_labels_are_read_like_any_tables(tmp_path):
    path, paces = files_and_sheet(tmp_path), ["NA", "Slow ", *KINDS[2:]]
    write_csv(path / "labels.csv", [["id", "pace"], *enumerate(paces)])
    dataset = load_dataset(data_at(path))
    assert dataset.schema.fields[1].classes == ("fast", "slow")
    assert sum(map(len, dataset.splits)) == COUNT - 1


def test_an_arrays_axes_can_be_named(tmp_path):
    path = array(tmp_path)
    assert load_dataset(data_at(path, file=FileOptions(axes="ntc"))).fields["signal"].shape == (
        40,
        2,
        48,
    )
    assert load_dataset(data_at(path, file=FileOptions(axes="NHW"))).kind.name == "image"
    with pytest.raises(UserError, match="the axes of 'X' can be 'NCT'"):
        load_dataset(data_at(path, file=FileOptions(axes="NHWC")))


def test_windows_of_one_recording_stay_in_one_part(tmp_path):
    dataset = load_dataset(data_at(long_table(tmp_path), series=SeriesOptions(window=20)))
    starts = [0, 10, 20, 28]
    assert np.array_equal(
        dataset.fields["signal"][:4], [SIGNALS[0, :, s : s + 20].T for s in starts]
    )
    parts = [{dataset.sample_names[row] for row in part} for part in dataset.splits]
    assert list(map(len, parts)) == [28, 6, 6]


def test_a_subjects_recordings_stay_together(tmp_path):
    rows = [[n // 4 + 1, n % 4 + 1, *row, KINDS[n]] for n in range(COUNT) for row in steps(n)]
    dataset = loaded(tmp_path, [["subject", "trial", "t", "left", "right", "pace"], *rows])
    assert dataset.fields["signal"].shape == (COUNT, LENGTH, 2)
    assert sum(len(set(part // 4)) for part in dataset.splits) == 10


def test_each_recording_gets_one_prediction(fit, predicted, tmp_path):
    folder = file_each(tmp_path)
    assert fit(folder, "--set", "series.window=32", epochs=15)["test"]["accuracy"] == 1
    answers = predicted(folder)
    assert len(answers) == COUNT
    assert all(row["file"].startswith(row["prediction"]) for row in answers)
    (one,) = predicted(folder / "slow/01.csv")
    assert float(one["p_slow"]) == pytest.approx(float(answers[20]["p_slow"]), abs=1e-5)


def test_labels_that_change_within_a_recording_are_predicted_for_each_window(
    fit, predicted, tmp_path
):
    rows = [[f"s{n // 4}", *row[1:], KINDS[n]] for n in range(COUNT) for row in steps(n)]
    path = write_csv(tmp_path / "t.csv", [["subject", "left", "right", "activity"], *rows])
    assert fit(path, epochs=20)["test"]["accuracy"] == 1
    answers = {row["from_row"]: (row["id"], row["prediction"]) for row in predicted(path)}
    assert (answers["1"], answers["49"]) == (("s0", "fast"), ("s0", "slow"))


def test_recordings_without_labels_are_reconstructed(fit, predicted, tmp_path):
    np.save(tmp_path / "t.npy", SIGNALS)
    scores = fit(tmp_path / "t.npy", epochs=60)
    assert scores["test"]["rmse"] < scores["baseline"]["rmse"] / 2
    assert len(predicted(tmp_path / "t.npy")) == COUNT


def test_a_series_in_each_row(fit, predicted, tmp_path):
    rows = [[1 + n % 2, *SIGNALS[n, 0]] for n in range(COUNT)]
    assert (
        fit(write_csv(tmp_path / "t.tsv", rows, delimiter="\t"), epochs=20)["test"]["accuracy"] == 1
    )
    assert load_dataset(data_at(tmp_path / "t.tsv")).schema.fields[0].shape == (LENGTH, 1)
    assert load_dataset(data_at(tmp_path / "t.tsv", rows="samples")).schema.fields[0].shape == (
        LENGTH,
    )
    answers = predicted(write_csv(tmp_path / "new.csv", [row[1:] for row in rows[:3]]))
    assert [row["prediction"] for row in answers] == ["1", "2", "1"]


def test_gunpoint_keeps_its_split():
    dataset = load_dataset(data_at(shared("timeseries/GunPoint")))
    expected = np.loadtxt(shared("timeseries/GunPoint/GunPoint_TEST.txt"), np.float32)
    assert np.array_equal(dataset.fields["series"][dataset.splits.test, :, 0], expected[:, 1:])


def test_a_forecast_names_the_date_that_it_follows_whatever_the_order_of_the_rows(
    fit, predicted, tmp_path
):
    days = np.datetime64("2024-01-01") + np.arange(200)
    rows = [[day, round(np.sin(n / 5), 3)] for n, day in enumerate(days)]
    fit(
        write_csv(tmp_path / "t.csv", [["day", "level"], *rows]),
        "--set",
        "series.horizon=2",
        epochs=1,
    )
    answers = predicted("t.csv")
    assert (answers[-1]["after"], answers[-1]["after_row"]) == ("2024-07-18", "200")
    assert list(answers[-1])[2:4] == ["prediction_level+1", "prediction_level+2"]
    assert (
        predicted(write_csv(tmp_path / "new.csv", [["day", "level"], *rows[1::2], *rows[::2]]))
        == answers
    )


def test_a_folder_of_documents_for_each_class(fit, predicted, tmp_path):
    for n in range(60):
        (place := tmp_path / "set" / ("bad", "good")[n % 2]).mkdir(parents=True, exist_ok=True)
        (place / f"{n}.txt").write_text(
            f"Review {n}.\nThe film was {('dull', 'fine')[n % 2]}, I say."
        )
    assert fit(tmp_path / "set", epochs=15)["test"]["accuracy"] == 1
    assert all(row["file"].startswith(row["prediction"]) for row in predicted(tmp_path / "set"))


@pytest.mark.parametrize("typed", ["time", "Time", "2"])
def test_the_time_is_an_input_however_its_role_is_typed(tmp_path, typed):
    dataset = load_dataset(data_at(long_table(tmp_path), roles={typed: "number"}))
    assert dataset.schema.fields[0].shape == (LENGTH, 3)


def write_files(folder, files):
    for name, rows in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_csv(folder / name, rows)
    return folder


@pytest.mark.parametrize(
    "clock",
    [
        lambda t: t / 50,
        lambda t: 20 * t + t * t % 3,  # jitter
        lambda t: t // 6,  # coarser than the rows
        lambda t: t + 900 * (t > 20),  # a pause
    ],
)
def test_a_clock_is_known_by_its_values(tmp_path, clock):
    files = {
        f"{kind}/{n:02d}.csv": [["Zeit", "millis", "x"]]
        + [[5000 * n + clock(t), 7000 * n + 20 * t, x] for t, x, _ in steps(n)]
        for n, kind in enumerate(KINDS)
    }
    dataset = load_dataset(settings := data_at(write_files(tmp_path / "set", files)))
    assert dataset.encoding.inputs[0].feature_names() == ["x"]
    (guess,) = (each for each in dataset.notes if "'Zeit' rises steadily" in each)
    undone = load_dataset(answered(settings, guess, "channel"))
    assert undone.encoding.inputs[0].column_names() == ["Zeit", "x"]


def test_a_channel_that_drifts_or_switches_is_no_clock(tmp_path):
    header = ["recording", "time", "drift", "switch", "battery", "pace"]
    rows = [
        [f"r{n}", t, t / 10 + float(x), int(t > 9), 90 - t // 4, KINDS[n]]
        for n in range(COUNT)
        for t, x, _ in steps(n)
    ]
    assert loaded(tmp_path, [header, *rows]).encoding.inputs[0].column_names() == header[2:5]


def test_a_recording_unlike_those_of_training_is_put_in_order_or_gets_a_reason(cli, fit, tmp_path):
    fit(file_each(tmp_path), epochs=1)
    header, rows = ["time", "left", "right"], steps(0)
    shuffled = [rows[n] for n in np.random.default_rng(0).permutation(LENGTH)]
    good = {"clean": rows, "reversed": rows[::-1], "shuffled": shuffled}
    bad = {
        "its steps in 'time' are 3 times as long": [header, *([3 * t, *e] for t, *e in rows)],
        "it has 3 rows for a window of 48": [header, *rows[:3]],
        "it has no rows of data": [header],
        "it has no column 'right'": [row[:2] for row in (header, *rows)],
        "its rows are out of order": [header, *([t // 2, *e] for t, *e in shuffled)],
    }
    files = {f"{name}.csv": [header, *each] for name, each in good.items()}
    files |= {f"bad{n}.csv": each for n, each in enumerate(bad.values())}
    files["short.csv"] = [header, *rows[:40]]
    result = cli("predict", "run", write_files(tmp_path / "new", files), "--out", "out.csv")
    answers, told = read_csv("out.csv"), result.out + result.err
    assert [row["file"] for row in answers] == sorted(files)
    odds = {row["file"]: row["p_fast"] for row in answers}
    assert [float(odds[f"{n}.csv"]) for n in good] == pytest.approx([float(odds["clean.csv"])] * 3)
    for n, why in enumerate(bad):
        assert odds[f"bad{n}.csv"] == "" and f"No answer for 'bad{n}.csv': {why}" in told
    assert odds["short.csv"] and "repeats its last row" in told
    encoding = load_dataset(data_at(tmp_path / "set")).encoding
    with pytest.raises(UserError, match="3 times as long"):
        encoding.open(tmp_path / "new/bad0.csv", to_predict=True)


def test_a_number_that_changes_is_that_of_each_windows_last_row(fit, predicted, tmp_path):
    files = {
        f"{n:02d}.csv": [["x", "force"], *([x, 100 * n + t + 0.5] for t, x, _ in steps(n))]
        for n in range(COUNT)
    }
    folder = write_files(tmp_path / "set", files)
    dataset, ends = load_dataset(data_at(folder, targets=("force",))), range(6, LENGTH + 1, 3)
    expected = [100 * n + end - 0.5 for n in range(COUNT) for end in ends]
    assert dataset.fields["force"].ravel().tolist() == expected
    assert np.array_equal(dataset.fields["signal"][1, :, 0], SIGNALS[0, 0, 3:9])
    assert "'force' changes within recordings" in " ".join(dataset.notes)
    fit(folder, "--target", "force", epochs=1)
    found = [(row["file"], int(row["at_row"])) for row in predicted(folder)]
    assert found == [(name, end) for name in files for end in ends]


def test_rows_are_counted_within_their_file(fit, predicted, tmp_path):
    files = {
        f"s{s}.csv": [["left", "right", "label"]]
        + [[*row[1:], KINDS[n]] for n in range(4 * s, 4 * s + 4) for row in steps(n)]
        for s in range(10)
    }
    fit(folder := write_files(tmp_path / "set", files), epochs=1)
    among = [row["from_row"] for row in predicted(folder) if row["file"] == "s9.csv"]
    assert among == [row["from_row"] for row in predicted(folder / "s9.csv")] and among[0] == "1"


def test_a_target_is_not_ignored_for_a_plain_text(tmp_path):
    lines = (f"{n // 4},{KINDS[n]},{x},{y};\n" for n in range(COUNT) for _, x, y in steps(n))
    (path := tmp_path / "log.txt").write_text("".join(lines), encoding="utf-8")
    with pytest.raises(UserError, match=r"no column '2'.*file\.delimiter=comma"):
        load_dataset(data_at(path, targets=("2",)))
    dataset = load_dataset(data_at(path, targets=("2",), file=FileOptions(delimiter="comma")))
    assert dataset.schema.fields[-1].classes == ("fast", "slow")


def test_the_ts_format_is_refused(tmp_path):
    text = "# Notes\n@problemName Gun\n@classLabel true a b\n@data\n" + "1,2,3:a\n3,2,1:b\n" * 20
    (path := tmp_path / "Gun_TRAIN.ts").write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match=r"\.ts format"):
        load_dataset(data_at(path))
