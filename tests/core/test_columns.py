"""What columns mean, how rows are split, and what is pointed out about them."""

from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from layerloom.data.loading import load_dataset
from layerloom.project.data_settings import ColumnOptions, Split, SplitRule
from layerloom.storage.project_file import load_project
from layerloom.workflows.fitting import with_data
from layerloom.workflows.starting import new_project
from tests.helpers import answered, data_at, loaded, plants, read_table, said, shared, write_csv

DAYS = [datetime(2023, 12, 20, tzinfo=UTC) + timedelta(days=11 * n) for n in range(90)]


def beside(name, cells, rows=None):
    return [[cell, *row] for cell, row in zip([name, *cells], rows or plants(), strict=True)]


def roles(dataset):
    return {each.name: each.role for each in dataset.columns}


@pytest.mark.parametrize(
    "form",
    ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%d-%m-%Y %H:%M", "%d %b %Y",
     "%B %d, %Y", "%Y-%m-%dT%H:%M:%SZ", "%m/%d/%Y %I:%M %p", "%Y%m%d"],
)  # fmt: skip
def test_dates_in_any_usual_form_are_the_same_inputs(tmp_path, form):
    dataset = loaded(tmp_path, beside("date", [day.strftime(form) for day in DAYS]))
    years = np.array([day.timestamp() for day in DAYS]) / (365.2425 * 86400)
    expected = np.column_stack([years, np.sin(2 * np.pi * years), np.cos(2 * np.pi * years)])
    assert roles(dataset)["date"] == "date"
    np.testing.assert_allclose(dataset.fields["features"][:, :3], expected, atol=1e-5)


def test_a_spreadsheets_count_of_days_is_a_date(tmp_path):
    serials = [(day - datetime(1899, 12, 30, tzinfo=UTC)).days for day in DAYS]
    written = loaded(tmp_path, beside("date", [f"{day:%F}" for day in DAYS])).fields["features"]
    assert np.array_equal(loaded(tmp_path, beside("date", serials)).fields["features"], written)


def test_dates_that_could_be_either_way_round_are_a_question(tmp_path):
    rows = beside("when", [f"{1 + n % 11}/{1 + n * n % 12}/2024" for n in range(90)])
    dataset = loaded(tmp_path, rows, targets=("kind",))
    (question,) = (each for each in dataset.questions if "the day or the month" in each)
    assert roles(dataset)["when"] == "date" and not question.blocks
    for label, first_day in (
        ("day", "2024-01-01 to 2024-10-11"),
        ("month", "2024-01-01 to 2024-11-10"),
    ):
        dataset = load_dataset(answered(data_at(tmp_path / "t.csv"), question, label))
        assert dataset.columns[0].summary == first_day and question not in dataset.questions
    assert loaded(tmp_path, rows, split_by=SplitRule(method="time")).questions[0].blocks


def test_the_first_of_each_month_is_not_twelve_days_of_january(tmp_path):
    rows = [["month", "x"], *([f"01/{1 + n % 12:02d}/{2000 + n // 12}", n] for n in range(40))]
    seconds = read_table(write_csv(tmp_path / "t.csv", rows)).dates("month")
    assert seconds[1] == datetime(2000, 2, 1, tzinfo=UTC).timestamp()


def test_a_date_to_predict_is_read_the_way_round_that_training_showed(
    cli, fit, predicted, tmp_path
):
    rows = beside("date", [day.strftime("%d/%m/%Y") for day in DAYS])
    fit(write_csv(tmp_path / "t.csv", rows), epochs=2)
    answers = [
        predicted(write_csv(tmp_path / "new.csv", [rows[0], [date, *rows[1][1:]]]))
        for date in ("03/09/2024", "2024-09-03", "2024-03-09")
    ]
    assert answers[0] == answers[1] != answers[2]
    write_csv(tmp_path / "new.csv", [rows[0], ["soon", *rows[1][1:]]])
    assert (
        "'soon' in the column 'date' is not a date"
        in cli("predict", "run", "new.csv", "--out", "out.csv", status=1).err
    )


def shops(count=900):
    random = np.random.default_rng(0)
    return [
        ["order_id", "town", "size", "remark", "busy"],
        *(
            [5000 + n, f"town {n % 80}", round(random.normal(), 2),
             f"we saw the {random.choice(['red', 'blue'])} door of shop {n} today", n % 80 % 2]
            for n in range(count)
        ),
    ]  # fmt: skip


def test_many_categories_are_embedded_beside_a_text_and_numbers(fit, predicted, tmp_path):
    path = write_csv(tmp_path / "t.csv", shops())
    assert fit(path, epochs=12)["test"]["accuracy"] > 0.95
    inputs = [
        n.name for n in load_project(tmp_path / "p.layerloom").graph.nodes if n.type == "input"
    ]
    assert sorted(inputs) == ["categories", "features", "remark"]
    rows = [["remark", "size", "town", "order_id"], ["", "", "TOWN 3", 7], ["hi", 1, "new", 8]]
    answers = predicted(write_csv(tmp_path / "new.csv", rows))
    assert [row["id"] for row in answers] == ["7", "8"] and answers[0]["prediction"] == "1"


def test_a_branch_comes_and_goes_with_a_columns_role(tmp_path):
    from layerloom.analysis.analyse import analyse

    path = write_csv(tmp_path / "t.csv", plants())
    project = start = new_project("tabular-mlp", path)
    for role, inputs in (("embedded", 2), ("text", 2), ("category", 1)):
        settings = project.data.replace(roles={"soil": role})
        project = with_data(project, settings, load_dataset(settings).schema)
        assert not analyse(project).problems
        assert sum(node.type == "input" for node in project.graph.nodes) == inputs
    assert set(project.graph.wires) == set(start.graph.wires)


@pytest.mark.parametrize(
    ("name", "cell"), [("patient", "P{:03d}"), ("Subject ID", "{}"), ("animal_id", "{}")]
)
def test_a_repeating_identifier_keeps_its_rows_in_one_part_in_every_fold(tmp_path, name, cell):
    people = np.arange(90) * 7 % 30
    rows = beside(name, [cell.format(each + 2) for each in people])
    tested = []
    for split in (Split(), *(Split(folds=5, fold=n) for n in range(1, 6))):
        dataset = loaded(tmp_path, rows, split=split)
        parts = [set(people[each]) for each in dataset.splits]
        assert sum(map(len, parts)) == 30 and min(map(len, parts)) >= 4
        tested.append(dataset.splits.test)
    assert roles(dataset)[name] == "identifier"
    assert sorted(np.concatenate(tested[1:])) == list(range(90))


@pytest.mark.parametrize("name", ["NO", "runs", "index", "class_id"])
def test_a_measurement_with_a_name_like_an_identifiers_is_an_input(tmp_path, name):
    cells = np.arange(90) * 7 % (5 if name == "class_id" else 31)
    assert roles(loaded(tmp_path, beside(name, cells)))[name] == "number"


def test_folds_are_stratified(tmp_path):
    dataset = loaded(tmp_path, plants(), split=Split(folds=5, fold=3))
    assert np.bincount(dataset.fields["kind"][dataset.splits.test]).tolist() == [6, 6, 6]


def test_a_split_by_time_tests_on_the_latest_whole_days(tmp_path):
    days = np.random.default_rng(0).integers(30, size=90)
    rows = beside("day", [f"{DAYS[each]:%d/%m/%Y}" for each in days])
    train, validation, test = loaded(tmp_path, rows, split_by=SplitRule(method="time")).splits
    assert days[train].max() < days[validation].min() <= days[validation].max() < days[test].min()


def test_a_split_is_given_by_a_column_or_by_files_and_can_be_overruled(tmp_path):
    rows = beside("set", ["Train"] * 60 + ["test"] * 30)
    assert loaded(tmp_path, rows).splits.test.tolist() == list(range(60, 90))
    assert len(loaded(tmp_path, rows, split_by=SplitRule(method="stratified")).splits.test) == 14
    (folder := tmp_path / "parts").mkdir()
    header, *body = plants()
    write_csv(folder / "plants_train.csv", [header, *body[:60]])
    write_csv(folder / "plants_test.csv", [row[::-1] for row in (header, *body[60:])])
    dataset = load_dataset(data_at(folder))
    assert dataset.fields["features"][dataset.splits.test, 0].tolist() == pytest.approx(
        [row[0] for row in body[60:]]
    )


@pytest.mark.parametrize(
    ("target", "leak"),
    [
        ("weight", lambda row: row[3] / 1000),
        ("weight", lambda row: round(np.log(row[3]), 9)),
        ("kind", lambda row: {"fern": "F", "moss": "M", "reed": "R"}[row[4]]),
        ("kind", lambda row: "fmr".index(row[4][0])),
    ],
)
def test_a_copy_of_the_target_is_ignored_unless_asked_for(tmp_path, target, leak):
    rows = beside("copy", map(leak, plants()[1:]))
    dataset = loaded(tmp_path, rows, targets=(target,))
    assert [name for name, role in roles(dataset).items() if role == "ignore"] == ["copy"]
    assert any(f"gives {target!r} away" in note for note in said(dataset))
    dataset = loaded(
        tmp_path,
        rows,
        targets=(target,),
        roles={"copy": "category"} if target == "kind" else {"copy": "number"},
    )
    assert roles(dataset)["copy"] != "ignore"
    assert any(note.startswith("Check 'copy'") for note in said(dataset))


def test_columns_that_add_up_to_the_target_are_ignored_unless_they_are_all_there_is(tmp_path):
    a, b, c = np.random.default_rng(0).integers(1000, size=(3, 80))
    rows = [["noise", "income", "cost", "profit"], *zip(c, a, b, a - b, strict=True)]
    dataset = loaded(tmp_path, rows, targets=("profit",))
    (question,) = dataset.questions
    assert "income − cost equals 'profit'" in question and question.blocks
    for label, width in (("Use", 3), ("Leave", 1)):
        dataset = load_dataset(
            answered(data_at(tmp_path / "t.csv", targets=("4",)), question, label)
        )
        assert dataset.fields["features"].shape == (80, width) and not dataset.questions
    assert loaded(tmp_path, [row[1:] for row in rows]).fields["features"].shape == (80, 2)


def test_the_bike_counts_are_a_leak_but_their_past_is_not():
    path = shared("timeseries/bike_sharing_day.csv")
    assert roles(load_dataset(data_at(path)))["casual"] == "ignore"
    assert roles(load_dataset(data_at(path, task="forecast")))["casual"] == "number"


def test_copies_stay_on_one_side_unless_declined(tmp_path):
    def crossing(dataset):
        train, *others = ([tuple(rows[n + 1]) for n in part] for part in dataset.splits)
        return sum(row in train for part in others for row in part)

    dataset = loaded(tmp_path, rows := [*plants(), *plants()[1:41]])
    (note,) = (each for each in dataset.notes if "40 of 130 samples" in each)
    assert not crossing(dataset) and [len(each) for each in dataset.splits[1:]] == pytest.approx(
        [20, 20], abs=1
    )
    apart = load_dataset(answered(data_at(tmp_path / "t.csv"), note, "different"))
    assert crossing(apart) and any(
        f": {crossing(apart)} among the 40" in each for each in apart.notes
    )


def test_rare_classes_and_imbalance_are_pointed_out(tmp_path):
    dataset = loaded(tmp_path, [*plants(), [1.5, 1.5, "clay", 1.5, "rare"]])
    assert any("too few to learn or to score: 'rare'" in note for note in dataset.notes)
    assert dataset.is_imbalanced and not loaded(tmp_path, plants()).is_imbalanced


def test_awkward_columns_a_lone_class_and_a_last_batch_of_one_train(cli, tmp_path):
    from layerloom.project.document import Project
    from layerloom.storage.project_file import save_project
    from tests.helpers import chain, linear, with_recipe

    header, *rows = [*plants(32), [1.5, 1.5, "clay", 1.5, "rare"]]
    rows = [["constant", "empty", *header], *([5, "", *row] for row in rows)]
    settings = data_at(
        write_csv(tmp_path / "t.csv", rows),
        roles={"constant": "number"},
        split=Split(validation=0, test=0),
    )
    project = chain(Project(data=settings), linear(8), "batch_norm", "relu", linear())
    save_project(with_recipe(project, batch_size=32), tmp_path / "p.layerloom")
    assert cli("check", "p.layerloom", "--json").json["samples"]["train"] == 33
    assert np.isfinite(cli("train", "p.layerloom", "--json").json["metrics"]["train"]["loss"])


def test_any_guess_can_be_overruled_on_the_command_line(cli, plants_csv, tmp_path):
    options = ["--role", "2=ignore", "--split-by", "group:soil", "--set", "split.test=0.3"]
    cli("new", "p.layerloom", "--data", plants_csv, *options)
    dataset = load_dataset(load_project(tmp_path / "p.layerloom").data)
    assert roles(dataset)["width"] == "ignore"
    assert [len({plants()[n + 1][2] for n in part}) for part in dataset.splits] == [1, 1, 1]
    for wrong, words in (
        (["--role", "colour=text"], "no column 'colour'"),
        (["--role", "soil=mud"], "'mud' is not one of 'number'"),
        (["--set", "split.test=2"], "test share must be a number from 0 to 0.45"),
        (["--set", "speed=2"], "no such setting"),
    ):
        assert words in cli("new", "q.layerloom", "--data", plants_csv, *wrong, status=1).err


@pytest.mark.parametrize("typed", ["b", "2"])
def test_a_large_file_heeds_the_options_of_a_column_given_by_number(tmp_path, monkeypatch, typed):
    monkeypatch.setattr("layerloom.runtime.kinds.table.reader.LARGE", 0)
    rows = [["a", "b", "y"], *([n, f"1.{n:03d}", n % 7 + 0.5] for n in range(50))]
    dataset = loaded(tmp_path, rows, columns={typed: ColumnOptions(decimal="comma")})
    assert dataset.columns[1].summary == "1000 to 1049"
