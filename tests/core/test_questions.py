"""Tables that once gave confident wrong results: each is now read rightly, or asked about."""

import json
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import roc_auc_score

from layerloom.data.loading import load_dataset
from layerloom.project.data_settings import ColumnOptions, SeriesOptions, TextOptions
from layerloom.storage.project_file import load_project
from tests.helpers import answered, data_at, loaded, read_csv, said, shared, write_csv

COUNT = 120
NOISE = np.random.default_rng(0).normal(size=(COUNT, 3)).round(2).tolist()


def beside_noise(name, cells):
    cells = (list(cells) * COUNT)[:COUNT]
    return [[name, "x", "y"], *([c, x, y] for c, (x, y, _) in zip(cells, NOISE, strict=True))]


def read(folder, cells, delimiter=",", **settings):
    path = write_csv(folder / "t.csv", beside_noise("v", cells), delimiter=delimiter)
    return load_dataset(data_at(path, **{"targets": ("y",)} | settings))


def values(dataset, count):
    return dataset.fields["features"][:count, 0].tolist()


def categories(dataset):
    return dataset.encoding.fields["features"].columns[0].categories


def reread(folder, note, label):
    return load_dataset(answered(data_at(folder / "t.csv", targets=("y",)), note, label))


@pytest.mark.parametrize(
    "labels",
    [["AABB", "AaBb", "Aabb", "aabb"], ["aabb", "AABB"], ["071", "0071", "x"], ["1.1", "1.10"]],
)
def test_spellings_that_may_differ_stay_apart_until_the_user_says(tmp_path, labels):
    dataset = read(tmp_path, labels)
    (question,) = dataset.questions
    assert sorted(categories(dataset)) == sorted(labels) and not question.blocks
    merged = reread(tmp_path, question, "one label")
    assert not merged.questions and len(categories(merged) or "1") < len(labels)


def test_likely_spellings_merge_and_one_click_undoes_it(tmp_path):
    dataset = read(tmp_path, ["Male", "Female", "Male", "MALE ", "female", "Female"])
    (note,) = (each for each in dataset.notes if "one label" in each)
    assert categories(dataset) == ["Female", "Male"] and "(40 cells)" in note
    assert len(categories(reread(tmp_path, note, "differ"))) == 4


def test_na_is_a_class_among_codes_and_otherwise_on_request(tmp_path):
    dataset = read(tmp_path, ["NA", "EU", "SA"], targets=("v",))
    assert dataset.schema.fields[1].classes == ("EU", "NA", "SA")
    dataset = read(tmp_path, ["NA", "Europe", "Asia"])
    (note,) = (each for each in dataset.notes if "means missing" in each)
    assert categories(reread(tmp_path, note, "label")) == ["Asia", "Europe", "NA"]


@pytest.mark.parametrize(
    ("cells", "delimiter", "expected"),
    [
        (["1.250", "950", "875", "2.100"], ";", [1250, 950, 875, 2100]),
        (["1,250", "950", "875", "2,100"], ";", [1250, 950, 875, 2100]),
        (["1,02,500", "65,001", "980"], ",", [102500, 65001, 980]),
        (["1 250", "12 500,5", "7"], ";", [1250, 12500.5, 7]),
        (["90+", *range(20, 40)], ",", [90, 20, 21]),
        ([f"{n} apples" for n in range(30)], ",", [0, 1, 2]),
    ],
)
def test_numbers_in_one_stated_syntax(tmp_path, cells, delimiter, expected):
    rows = [["v", "y"], *([each, n * 7 % 31] for n, each in enumerate(cells * 10))]
    path = write_csv(tmp_path / "t.csv", rows, delimiter=delimiter)
    assert values(load_dataset(data_at(path, task="regress")), len(expected)) == expected


@pytest.mark.parametrize("odd", ["12 5", "1,2,3", "12.3.4", "3-4", "1_000", "0x1F", "5$5"])
def test_no_character_is_deleted_to_make_a_number(tmp_path, odd):
    dataset = read(tmp_path, [odd, *np.arange(COUNT) / 8])
    assert dataset.columns[0].missing == 1 and any(odd in each for each in dataset.questions)


@pytest.mark.parametrize("flagged", ["{} p", "{}k", "~{}"])
def test_text_beside_numbers_must_be_answered_before_training(cli, tmp_path, flagged):
    cells = [flagged.format(n / 4) if n % 3 == 0 else n / 4 for n in range(COUNT)]
    new = ["new", "p.layerloom", "--data", write_csv("t.csv", beside_noise("v", cells)), "--force"]
    assert "--set" in cli(*new, "--target", "y").out
    (question,) = cli("check", "p.layerloom", "--json", status=1).json["questions"]
    assert question["blocks"] and "'v'" in question["text"]
    assert "columns.v.strip=" in cli("train", "p.layerloom", status=1).err
    assert not list(tmp_path.glob("p.runs/*/run.json"))
    for each in question["answers"]:
        cli(*new, "--target", "y", *each["options"])
        assert not cli("check", "p.layerloom", "--json").json["questions"]
    stripped = reread(tmp_path, read(tmp_path, cells).questions[0], "just the number")
    assert values(stripped, 4) == [0, 0.25, 0.5, 0.75]


def test_choosing_a_columns_role_leaves_its_spelling_open(tmp_path):
    cells = [f"{y} p" if n % 3 else y for n, (_, y, _) in enumerate(NOISE)]
    assert read(tmp_path, cells, roles={"v": "number"}).questions[0].blocks


def test_units_that_differ_are_not_passed_over(tmp_path):
    (question,) = read(tmp_path, [f"{n} {'kg' if n % 2 else 'g'}" for n in range(40)]).questions
    assert question.blocks and "'g', 'kg'" in question


@pytest.mark.parametrize(
    ("unit", "scale", "asks"), [("%", 100, True), (" g", 1000, True), (" g", 1, False)]
)
def test_a_unit_in_only_some_cells_is_asked_about_if_the_sizes_differ(tmp_path, unit, scale, asks):
    cells = [f"{n * scale / 100:g}{unit}" if n % 3 else n / 100 for n in range(20, 80)]
    assert [each.blocks for each in read(tmp_path, cells).questions] == [True] * asks


def test_dates_in_both_orders_must_be_answered_but_one_slip_need_not(tmp_path):
    by_day = [f"{day:02}/{month:02}/2020" for month in (3, 4) for day in range(1, 29)]
    (question,) = read(tmp_path, by_day + [f"05/{day:02}/2020" for day in range(1, 29)]).questions
    assert question.blocks and not reread(tmp_path, question, "day first").questions
    assert not read(tmp_path, [*by_day, *by_day, "05/13/2020"]).questions


def test_a_second_table_below_the_first_is_not_read_as_its_rows(tmp_path):
    rows = [["a", "b", "y"], *NOISE[:80], [], ["cost", "tax", "fee"], *NOISE[80:]]
    (question,) = loaded(tmp_path, rows, targets=("y",)).questions
    assert question.blocks and "'cost', 'tax'" in question
    assert not reread(tmp_path, question, "one table").questions


def test_the_other_columns_of_a_one_hot_target_are_left_out(tmp_path):
    rows = [[x, *np.eye(3, dtype=int)[n % 3]] for n, (x, _, _) in enumerate(NOISE)]
    dataset = loaded(tmp_path, [["x", "y", "dog", "bird"], *rows], targets=("y",))
    assert dataset.fields["features"].shape[1] == 1 and "'dog', 'bird'" in dataset.questions[0]


@pytest.mark.parametrize(
    "stamp", [lambda n: f"2020-01-{1 + n % 28:02}", lambda n: n * 37 % 361 / 7]
)
def test_copies_under_a_new_date_or_number_stay_together(tmp_path, stamp):
    rows = [[stamp(n), *NOISE[n // 3]] for n in range(3 * COUNT)]
    splits = loaded(tmp_path, [["entered", "a", "b", "y"], *rows], targets=("y",)).splits
    assert not set(splits.train // 3) & set(splits.test // 3)
    rows = [[*each[:3], n / 7 % 5] for n, each in enumerate(rows)]
    assert not loaded(tmp_path, [["entered", "a", "b", "y"], *rows]).encoding.targets.copies


def test_sentences_that_differ_only_in_case_or_long_numbers_are_copies(tmp_path):
    words = np.random.default_rng(0).choice(list("abcdefgh"), (COUNT, 9))
    texts = [" ".join(each) for each in words]
    rows = [
        [f"{(str.upper if n % 2 else str)(texts[n // 3])} {1000 + n}", n // 3 % 2]
        for n in range(360)
    ]
    splits = loaded(tmp_path, [["text", "y"], *rows]).splits
    assert not set(splits.train // 3) & set(splits.test // 3)


def test_ticks_that_look_like_decimals_are_a_question(tmp_path):
    dataset = read(tmp_path, ["1,3", "2", "1,2", "3", "2,3"])
    assert categories(reread(tmp_path, dataset.questions[0], "labels")) == ["1", "2", "3"]
    assert values(reread(tmp_path, dataset.questions[0], "number"), 2) == pytest.approx([1.3, 2])


@pytest.mark.parametrize("separator", [" ", ";", ", ", "|"])
def test_several_labels_in_a_cell_as_input_and_target(fit, predicted, tmp_path, separator):
    random = np.random.default_rng(0)
    given, names = random.random((400, 4)) < 0.5, np.array(["3", "5", "12", "40"])
    given[~given.any(axis=1), 0] = True
    more = np.where(random.random(400) < 0.5, f"{separator}99", "")
    rows = [
        [separator.join(names[e]) + more[n], n / 7, separator.join(names[e[::-1]])]
        for n, e in enumerate(given)
    ]
    path = write_csv(tmp_path / "t.csv", [["seen", "x", "tags"], *rows])
    assert fit(path, "--target", "tags", epochs=15)["test"]["f1"] > 0.95
    (answer,) = predicted(write_csv("new.csv", [["seen", "x"], [f"5{separator}3", 1]]))
    assert answer["prediction"].split(separator.strip() or " ") == ["12", "40"]


def test_a_code_that_other_columns_show_is_missing_in_a_wide_one_too(tmp_path):
    rows = [
        [-200] * 3 if n % 10 == 0 else [15 + x, 50 + y, 300 + 17 * n]
        for n, (x, y, _) in enumerate(NOISE)
    ]
    dataset = loaded(tmp_path, [["heat", "damp", "gas"], *rows], targets=("gas",))
    assert sum(map(len, dataset.splits)) == 108
    alone = loaded(
        tmp_path, [["x", "gas"], *([n / 7, e[2]] for n, e in enumerate(rows))], targets=("gas",)
    )
    assert sum(map(len, alone.splits)) == COUNT and "-200" in alone.questions[0]


@pytest.mark.parametrize(
    ("years", "ends"),
    [
        (range(40, 85), "1940 1984"),
        ([*range(60, 100), *range(6)], "1960 2005"),
        (range(19, 27), "2019 2026"),
    ],
)
def test_short_years_run_on_without_a_break(tmp_path, years, ends):
    summary = read(tmp_path, [f"03/15/{each:02}" for each in years]).columns[0].summary
    assert summary == "{}-03-15 to {}-03-15".format(*ends.split())


def test_a_header_of_years_and_a_second_row_of_names(tmp_path):
    rows = [[f"Land{n}", *np.round(70 + np.roll(each * 2, n), 1)] for n, each in enumerate(NOISE)]
    assert loaded(tmp_path, [["country", *range(2000, 2006)], *rows]).columns[-1].name == "2005"
    rows = [[7000 + 3 * n, ("No", "Yes")[n % 2], ("Tea", "Milk")[n % 3 > 0]] for n in range(40)]
    dataset = loaded(
        tmp_path, [["RespondentID", "Cycles", "Drink"], ["", "Response", "Response"], *rows]
    )
    assert dataset.schema.fields[1].classes == ("Milk", "Tea")


def test_the_target_is_asked_for_until_it_is_named(cli, plants_csv):
    cli("new", "p.layerloom", "--data", plants_csv)
    (question,) = (
        e
        for e in cli("check", "p.layerloom", "--json").json["questions"]
        if "predicted" in e["text"]
    )
    assert not question["blocks"] and question["answers"][0]["options"] == ["--target", "kind"]
    cli("new", "p.layerloom", "--data", plants_csv, "--target", "kind", "--force")
    assert "predicted" not in cli("check", "p.layerloom").out


@pytest.mark.parametrize(
    ("cells", "alone", "same"),
    [
        ([f"{n / 100:.3f}".replace(".", ",") for n in range(30, 300)], "1,250", "1,25"),
        (
            [f"{n // 60}:{n % 60:02}:07" if n > 59 else f"{n}:07" for n in range(30, 90)],
            "45:30",
            "0:45:30",
        ),
        ([f"{n}/3/55" for n in range(1, 29)], "2/3/55", "1955-03-02"),
    ],
)
def test_a_later_cell_is_parsed_as_in_training(tmp_path, cells, alone, same):
    encoding = read(tmp_path, cells, "\t").encoding
    paths = (
        write_csv(tmp_path / f"{n}.csv", [["v", "x"], [e, 1]], delimiter="\t")
        for n, e in enumerate((alone, same))
    )
    first, second = (
        encoding.inputs[0].encode(encoding.open(each, to_predict=True)) for each in paths
    )
    assert first.tolist() == second.tolist()


def test_a_file_that_proves_another_convention_is_read_in_it_and_the_user_is_told(tmp_path):
    encoding = read(tmp_path, [f"{n},5" for n in range(40)], ";").encoding
    path = write_csv(tmp_path / "new.csv", [["v", "x"], ["1.250", 1], ["2.5", 1]])
    source = encoding.open(path, to_predict=True)
    assert encoding.inputs[0].encode(source)[:, 0].tolist() == [1.25, 2.5]
    assert "decimal mark '.'" in source.notes[0]


def test_the_project_keeps_its_reading_when_the_file_no_longer_proves_it(cli, tmp_path):
    read(tmp_path, ["0,955", "1,250", "2,500"], "\t")
    cli("new", "p.layerloom", "--data", "t.csv", "--target", "y")
    stored = json.loads(Path("p.layerloom").read_bytes())["data"]["reading"]
    assert stored["columns"]["v"]["decimal"] == ","
    write_csv("t.csv", beside_noise("v", ["1,250", "2,500", "3,125"]), delimiter="\t")
    assert cli("check", "p.layerloom", "--json").json["reading"]["columns"]["v"]["decimal"] == ","
    chosen = read(tmp_path, ["1,250", "2,500"], "\t", columns={"v": ColumnOptions(decimal="point")})
    assert values(chosen, 2) == [1250, 2500] and not chosen.questions


def test_a_near_copy_of_the_target_is_a_question(tmp_path):
    rows = [["guess", "x", "y"], *([round(y + z / 3, 2), x, y] for x, y, z in NOISE)]
    (question,) = loaded(tmp_path, rows, targets=("y",)).questions
    assert (
        "'guess'" in question
        and reread(tmp_path, question, "Leave").fields["features"].shape[1] == 1
    )
    rows = [
        ["alive", "x", "y"],
        *(["ny"[(y > 0) ^ (n % 40 == 0)], x, int(y > 0)] for n, (x, y, _) in enumerate(NOISE)),
    ]
    assert "'alive'" in loaded(tmp_path, rows, targets=("y",)).questions[0]


def test_real_files_that_were_misread():
    esol = load_dataset(data_at(shared("molecules/ESOL_delaney-processed.csv"), targets=("9",)))
    assert "ESOL predicted" in esol.questions[0]
    banking = load_dataset(data_at(shared("text/banking77"), targets=("category",)))
    assert len(banking.schema.fields[1].classes) == 77 and len(banking.splits.test) == 3080


def test_copies_with_different_labels_are_a_conflict_but_few_values_are_chance(tmp_path):
    rows = [[*each, "ab"[n % 2]] for n, each in enumerate(NOISE)]
    notes = said(loaded(tmp_path, [["a", "b", "c", "y"], *rows, [*rows[0][:3], "b"], *rows[1:9]]))
    assert any("A conflict: 1 sample" in each and "rows 1, 121" in each for each in notes)
    coarse = np.random.default_rng(0).integers(5, size=(300, 3)).tolist()
    assert loaded(tmp_path, [["a", "b", "y"], *coarse]).encoding.targets.copies is None


def test_copies_across_a_given_split_must_be_answered(tmp_path):
    rows = [[*each, part] for part in ("train", "test") for each in NOISE]
    dataset = loaded(tmp_path, [["a", "b", "y", "split"], *rows], targets=("y",))
    assert dataset.questions[0].blocks
    splits = reread(tmp_path, dataset.questions[0], "anew").splits
    assert not set(splits.train % COUNT) & set(splits.test % COUNT)


def test_xor_trains_on_its_four_rows_and_says_so(cli):
    path = write_csv("xor.csv", [["a", "b", "y"], [0, 0, 0], [0, 1, 1], [1, 0, 1], [1, 1, 0]])
    assert "training scores" in cli("new", "p.layerloom", "--data", path).out
    scores = cli("train", "p.layerloom", "--json").json["metrics"]
    assert scores["train"]["accuracy"] == 1 and "test" not in scores


def failure_log(machines=150):
    random, rows = np.random.default_rng(0), [["machine_id", "time", "heat", "hum", "failure"]]
    for machine in range(machines):
        length = random.integers(20, 40)
        for day, values in enumerate(random.normal(size=(length, 2)).round(2)):
            rows.append([f"M{machine}", day, *values, int(day == length - 1 and machine % 2)])
    return rows


def test_a_log_of_failures_is_no_set_of_recordings(fit, predicted, tmp_path):
    fit(write_csv(tmp_path / "t.csv", rows := failure_log()), "--role", "time=ignore", epochs=2)
    assert len(answers := predicted("t.csv")) == len(rows) - 1
    assert roc_auc_score([e[-1] for e in rows[1:]], [float(e["p_1"]) for e in answers]) < 0.7
    assert loaded(tmp_path, rows).kind.name == "table"
    assert load_dataset(data_at(tmp_path / "t.csv", rows="recordings")).questions[0].blocks


@pytest.mark.parametrize("window", ["auto", 12])
def test_windows_do_not_depend_on_the_labels(tmp_path, window):
    def signals(labels):
        rows = [
            [f"r{n}", t, n + t / 100, labels(n, t)] for n in range(12) for t in range(40 + 9 * n)
        ]
        options = SeriesOptions(window=window)
        dataset = loaded(tmp_path, [["recording", "time", "v", "y"], *rows], series=options)
        return dataset.fields["signal"][..., 0]

    steady = signals(lambda n, t: "ab"[n > 5])
    assert (np.diff(steady) > 0).all()  # so none is padded
    if window != "auto":
        assert np.array_equal(steady, signals(lambda n, t: "ab"[t > 17 + n]))


def test_rare_words_and_values_stay_out_of_exports(cli, tmp_path):
    notes = [
        f"the patient was seen on ward {'ab'[n % 2]} and did well {'x' * (n % 30)}"
        for n in range(COUNT * 3)
    ]
    notes[::50] = (f"Zed{'q' * n} said that Zed{'q' * n} was in pain all day" for n in range(8))
    rows = [
        [each, f"place {n % 90}" if n % 7 else f"home{n}", f"N{n} M", n % 2]
        for n, each in enumerate(notes)
    ]
    path = write_csv("t.csv", [["note", "place", "secret column", "y"], *rows])
    cli("new", "p.layerloom", "--data", path, "--role", "place=embedded", "--role", "note=text")
    cli("export", "p.layerloom", "--format", "python", "--out", "out")
    exported = Path("out/model.json").read_text(encoding="utf-8").lower()
    assert "patient" in exported and not any(each in exported for each in ("zed", "home", "secret"))
    kept = load_dataset(data_at(path, roles={"note": "text"}, text=TextOptions(keep_rare=True)))
    assert any(each.startswith("zed") for each in kept.encoding.fields["note"].vocabulary)


def test_one_text_to_a_line_may_hold_tabs_and_a_text_needs_no_label(fit, predicted, tmp_path):
    rows = [
        [f"it was a {('bad', 'good')[n % 2]} day for number {n}", "ny"[n % 2]] for n in range(60)
    ]
    fit(write_csv(tmp_path / "t.csv", [["text", "mood"], *rows]), epochs=1)
    Path("new.txt").write_text("a good\tday\n\nNA\nsay: what, now\n", encoding="utf-8")
    assert len(predicted("new.txt")) == 4
    write_csv("new.csv", [["text", "mood"], rows[0], ["Average", ""], ["Note: no label here", ""]])
    assert len(predicted("new.csv")) == len(read_csv("new.csv")) == 3


def stopped(cli):
    """What `train` asks about t.csv, for which `new` has written a project."""
    cli("new", "asking.layerloom", "--data", "t.csv", "--force")
    return cli("train", "asking.layerloom", status=1).err


def test_numbers_beside_names_are_no_series_unless_the_user_says(cli):
    rows = [[f"town{n}x", x] for n, (x, *_) in enumerate(NOISE)]
    write_csv("t.csv", [["town", "rain"], *rows])
    assert "--task forecast" in stopped(cli)
    assert "'past'" in cli("new", "p.layerloom", "--data", "t.csv", "--task", "forecast").out
    assert "tokens" in cli("new", "q.layerloom", "--data", "t.csv", "--role", "town=text").out
    write_csv("t.csv", [["period", "rain"], *rows])
    assert "'past'" in cli("new", "r.layerloom", "--data", "t.csv").out


@pytest.mark.parametrize("header", [["town", "rain"], ["patient", "time"], ["user", "film"]])
def test_each_answer_on_a_lone_column_of_numbers_settles_it(cli, header):
    random = np.random.default_rng(0)
    firsts = [f"t{n}x" if header[0] == "town" else n % 40 for n in range(800)]
    write_csv("t.csv", [header, *([each, random.integers(99)] for each in firsts)])
    cli("new", "p.layerloom", "--data", "t.csv")
    question = cli("check", "p.layerloom", "--json", status=1).json["questions"][0]
    assert "steps in time?" in question["text"] and question["answers"][1:]
    for each in question["answers"]:
        told = cli("new", "q.layerloom", "--data", "t.csv", "--force", *each["options"])
        assert "steps in time?" not in told.out + told.err


@pytest.mark.parametrize("header", [["user", "film"], ["user_id", "item_id"]])
def test_numbered_pairs_are_no_series(cli, header):
    write_csv("t.csv", [header, *np.random.default_rng(0).integers(0, 60, (900, 2)).tolist()])
    has_numbers = header[1] == "film"  # An item_id is nothing to predict.
    told = (
        stopped(cli) if has_numbers else cli("new", "p.layerloom", "--data", "t.csv", status=1).err
    )
    assert "task link" in told
    assert "'link'" in cli("new", "p.layerloom", "--data", "t.csv", "--task", "link").out


@pytest.mark.parametrize("measured", ["weight", "time"])
def test_ids_that_repeat_are_several_series_if_there_is_a_time_or_the_user_says(cli, measured):
    rows = [[n // 40, n % 40, x] for n, x in enumerate(np.random.default_rng(0).normal(size=400))]
    write_csv("t.csv", [["patient", measured], *(row[::2] for row in rows)])
    assert "--task forecast" in stopped(cli)
    assert "10 series" in cli("new", "p.layerloom", "--data", "t.csv", "--task", "forecast").out
    dated = [[patient, np.datetime64("2020-01-01") + day, x] for patient, day, x in rows]
    write_csv("t.csv", [["patient", "date", "weight"], *dated])
    assert "10 series" in cli("new", "q.layerloom", "--data", "t.csv").out
    named = [[patient, f"p{n}x", x] for n, (patient, _, x) in enumerate(rows)]
    write_csv("t.csv", [["patient", "period", "weight"], *named])
    assert "10 series" in cli("new", "r.layerloom", "--data", "t.csv").out


def test_a_file_with_other_columns_is_told_by_its_own_names(cli, fit, plants_csv):
    fit(plants_csv, epochs=1)
    write_csv("other.csv", [["x", "y"], [1, 2]])
    assert "'x', 'y'" in cli("predict", "run", "other.csv", "--out", "out.csv", status=1).err


@pytest.mark.parametrize("remark", ["lodged", 3])
def test_a_last_column_with_one_value_and_blanks_is_not_taken_for_the_target(tmp_path, remark):
    rows = [[x, n % 5, y, "" if n % 9 else remark] for n, (x, y, _) in enumerate(NOISE)]
    dataset = loaded(tmp_path, [["a", "b", "c", "notes"], *rows])
    assert [each.name for each in dataset.columns if each.is_target] == ["c"]


def test_several_words_for_yes_are_asked_about(tmp_path):
    dataset = read(tmp_path, ["Y", "yes", "1", "N", "no", "0"], targets=("v",))
    (question,) = dataset.questions
    assert "mean the same" in question and len(dataset.schema.fields[1].classes) == 6
    assert not reread(tmp_path, question, "differ").questions
    joined = reread(tmp_path, question, "mean the same")
    assert not joined.questions and categories(joined) == ["no", "yes"]
    later = write_csv(tmp_path / "later.csv", [["v", "x"], ["0", 1], ["YES", 1], ["1.0", 1]])
    encoded = joined.encoding.fields["features"].encode(
        joined.encoding.open(later, to_predict=True)
    )
    assert encoded[:, :2].tolist() == [[1, 0], [0, 1], [0, 1]]
    for labels in (["yes", "no"], ["N", "S", "T", "Y", "0"], ["0", "1", "2"]):
        assert not read(tmp_path, labels, targets=("v",)).questions


def test_a_header_that_nothing_proves_is_listed_and_one_click_undoes_it(tmp_path):
    rows = [[f"say {n} now", f"sag {n} nun"] for n in range(40)]
    dataset = loaded(tmp_path, rows)
    (note,) = (each for each in dataset.notes if "columns' names" in each)
    whole = load_dataset(answered(data_at(tmp_path / "t.csv"), note, "data"))
    assert sum(map(len, whole.splits)) == 40 and "'say 0 now'" in note


@pytest.mark.parametrize(
    ("typed", "share"), [("split.seed=1", 0.05), ("split.validation=0.15", 0.15)]
)
def test_a_typed_share_overrules_a_suggested_one(cli, typed, share):
    write_csv("t.csv", [["a", "b"], *([f"x{n}", f"y{n}"] for n in range(7500))])
    cli("new", "p.layerloom", "--data", "t.csv", "--task", "translate", "--set", typed)
    assert load_project(Path("p.layerloom")).data.split.validation == share


@pytest.mark.parametrize(
    ("lead", "known", "is_asked"), [(3, "", True), (0, "v", True), (0, "", False)]
)
def test_an_input_that_holds_a_forecasts_future_is_asked_about(tmp_path, lead, known, is_asked):
    cells = [2 * y for *_, y, _ in NOISE[lead:]] + [""] * lead
    settings = {"targets": ("y",), "task": "forecast", "series": SeriesOptions(known=known)}
    questions = read(tmp_path, cells, **settings).questions
    assert len(questions) == is_asked
    for question, label in product(questions, ("Leave", "known")):
        again = answered(data_at(tmp_path / "t.csv", **settings), question, label)
        assert not load_dataset(again).questions


def test_masks_that_fit_no_image_are_not_silently_classified(tmp_path):
    random = np.random.default_rng(0)
    for case, name in product(range(8), ("images/scan", "masks/{}a", "masks/{}b")):
        pixels = random.integers(0, 256, (16, 16), np.uint8)
        pixels = pixels if "scan" in name else pixels // 128 * 255
        path = tmp_path / f"case{case}" / f"{name.format(random.integers(10**9))}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
    (question,) = (each for each in load_dataset(data_at(tmp_path)).questions if each.blocks)
    assert "masks" in question
    again = load_dataset(answered(data_at(tmp_path), question, "not masks"))
    assert not any(each.blocks for each in again.questions)


def test_predictions_list_the_images_that_cannot_be_read(cli, fit, pictures):
    fit(pictures, epochs=1)
    (pictures / "phone.HEIC").write_bytes(b"photo")
    done = cli("predict", "run", pictures, "--out", "out.csv")
    assert "phone.HEIC" in done.out + done.err
