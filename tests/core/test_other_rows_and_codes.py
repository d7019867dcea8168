"""Totals, joined files, codes and other spellings, in training and at prediction."""

import bz2

import numpy as np
import openpyxl
import pytest

import layerloom
from layerloom.data.loading import load_dataset
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.batching import encode_fields
from layerloom.runtime.model.encoding import Encoding
from tests.helpers import answered, data_at, loaded, read_table, said, write_csv

RANDOM = np.random.default_rng(0)
HEADER = ["g", "a", "b", "y"]
GROUPS = {
    name: [[name, *RANDOM.normal([50, 5, 100], [10, 1, 20]).round(2)] for _ in range(count)]
    for name, count in (("ctl", 60), ("one", 1), ("low", 60), ("high", 119))
}
ROWS = [row for rows in GROUPS.values() for row in rows]


def total(label, rows=ROWS, of=np.sum):
    return [label, *of([row[1:] for row in rows], axis=0).round(2)]


def with_subtotals(label, names=GROUPS):
    return [row for n in names for row in (*GROUPS[n], total(label.format(n), GROUPS[n]))]


def beside(name, values):
    return [
        [*HEADER, name],
        *([*row, each] for row, each in zip(ROWS, values * 240, strict=False)),
    ]


def opened(dataset, path):
    """The inputs that a saved model would get, and what it would say."""
    encoding = Encoding.from_json(dataset.encoding.to_json())
    source = encoding.open(path, to_predict=True)
    return encode_fields(encoding, source, ["features"])["features"], " ".join(source.notes)


def assert_replays(dataset, path):
    np.testing.assert_array_equal(opened(dataset, path)[0], dataset.fields["features"])


TOTALS = {
    "Excel": [*with_subtotals("{} Total"), total("Grand Total")],
    "no grand total": with_subtotals("{} Ergebnis"),
    "unlabelled subtotals": [*with_subtotals(""), total("")],
    "named as their group": with_subtotals("{}"),
    "two levels": [
        *with_subtotals("{} sum", ["ctl", "one"]),
        total("north", ROWS[:61]),
        *with_subtotals("{} sum", ["low", "high"]),
        total("south", ROWS[61:]),
        total("both"),
    ],
    **{f"labelled {e!r}": [*ROWS, total(e)] for e in ("All", "Gesamt", "TOTAL (n=240)", "")},
    "on top": [total("All"), *ROWS],
    "one column": [*ROWS, ["", "", "", total("")[-1]]],
    "rounded": [*ROWS, ["All", *map(round, total("")[1:])]],
    "with a mean": [*ROWS, [*total("All")[:2], 5.01, total("")[-1]]],
    "statistics": [*ROWS, total("Mean", of=np.mean), total("SD", of=np.std), ["n", *[240] * 3]],
}


@pytest.mark.parametrize("form", TOTALS)
def test_totals_are_no_samples_in_training_or_afterwards(tmp_path, form):
    dataset = loaded(tmp_path, [HEADER, *TOTALS[form]])
    assert dataset.fields["y"].ravel().tolist() == pytest.approx([row[-1] for row in ROWS])
    assert_replays(dataset, tmp_path / "t.csv")
    without_target = [row[:-1] for row in (HEADER, *TOTALS[form])]
    assert_replays(dataset, write_csv(tmp_path / "new.csv", without_target))
    assert_replays(dataset, write_csv(tmp_path / "new.csv", [HEADER, *ROWS]))
    (note,) = (each for each in dataset.notes if "totals" in each)
    kept = load_dataset(answered(data_at(tmp_path / "t.csv"), note, "samples"))
    assert len(kept.fields["y"]) == len(TOTALS[form])


def test_a_count_and_a_deviation_below_a_mean_are_no_samples(tmp_path):
    rows = [[f"S{n}", *row[1:]] for n, row in enumerate(ROWS)]
    ending = [["Mean", 50, 5, 100], ["SD", 10, 1, 20], ["n", 240, 240, 240]]
    assert len(loaded(tmp_path, [HEADER, *rows, *ending]).fields["y"]) == 240


@pytest.mark.parametrize("seed", range(20))
def test_sums_by_chance_and_copies_stay(tmp_path, seed):
    random = np.random.default_rng(seed)
    shape = random.integers(12, 80), random.integers(2, 5)
    pairs = np.repeat(random.normal(size=shape).round(2), 2, axis=0)
    for values in (random.integers(-2, 3, shape), random.poisson(0.3, shape), pairs):
        path = write_csv(tmp_path / "t.csv", [HEADER[: shape[1]], *values.tolist()])
        assert read_table(path).count == len(values)


def test_a_header_that_returns_in_another_order_stops_training(tmp_path):
    swapped = [[g, b, a, y] for g, a, b, y in (HEADER, *ROWS[100:])]
    question, *_ = loaded(tmp_path, [HEADER, *ROWS[:100], *swapped]).questions
    assert question.blocks and "row 101" in question and "'g', 'b', 'a', 'y'" in question
    ranks = [RANDOM.permutation(list("abc")).tolist() for _ in range(60)]
    assert not any(each.blocks for each in loaded(tmp_path, [list("abc"), *ranks]).questions)


def test_a_category_named_total_gets_its_prediction(tmp_path):
    rows = [[("Total", "Partial")[n % 2], *row[1:]] for n, row in enumerate(ROWS)]
    dataset = loaded(tmp_path, [HEADER, *rows])
    new = [HEADER[:3], ["Partial", 20, 4], ["Partial", 30, 5], ["Total", 50, 4]]
    assert len(opened(dataset, write_csv(tmp_path / "new.csv", new))[0]) == 3


def test_inputs_that_a_file_to_predict_lacks_or_has_twice_are_named(tmp_path):
    dataset = loaded(tmp_path, [HEADER, *ROWS])
    for rows, words in (
        ([HEADER[:3], ["ctl", "", 5], ["low", "", 5]], "No row has a value for 'a'"),
        ([[*HEADER[:3], "a"], ["ctl", 30, 5, 70]], "named 'a', the first is read"),
    ):
        assert words in opened(dataset, write_csv(tmp_path / "new.csv", rows))[1]
    book = openpyxl.Workbook()
    for row in (HEADER[:3], ["ctl", 40, 5], ["ctl", "=35*2", 5]):
        book.active.append(row)
    book.save(tmp_path / "new.xlsx")
    told = opened(dataset, tmp_path / "new.xlsx")[1]
    assert "no result for 1 formula" in told and "'B3'" in told


SURVEYS = {
    "Qualtrics": [
        HEADER,
        ["Your group", "How old are you?", "How many?", "Score"],
        [f'{{"ImportId": "{each}"}}' for each in HEADER],
    ],
    "SurveyMonkey": [["Group", "Which?", "", "y"], ["Response", "Bus", "Car", "Response"]],
    "one name below": [["Group", "Age", "", "y"], ["", "Open-Ended", "Other", ""]],
}


@pytest.mark.parametrize("form", SURVEYS)
def test_a_survey_that_trains_also_predicts(tmp_path, form):
    dataset = loaded(tmp_path, [*SURVEYS[form], *ROWS])
    assert len(dataset.fields["features"]) == len(ROWS)
    assert_replays(dataset, tmp_path / "t.csv")
    later = write_csv(tmp_path / "new.csv", [row[:-1] for row in (*SURVEYS[form], *ROWS[:9])])
    np.testing.assert_array_equal(opened(dataset, later)[0], dataset.fields["features"][:9])


@pytest.mark.parametrize(
    ("values", "codes"), [([*range(18, 99, 4)], [997, 998, 999]), ([1, 2, 3, 4, 5], [99])]
)
def test_the_codes_of_surveys_are_asked_about(tmp_path, values, codes):
    (question,) = loaded(tmp_path, beside("c", values + codes)).questions
    dataset = load_dataset(answered(data_at(tmp_path / "t.csv"), question, "missing"))
    assert dataset.columns[-1].summary == f"{values[0]} to {values[-1]}" and not dataset.questions
    assert not loaded(tmp_path, beside("c", [*range(60, 100)])).questions


def test_a_full_stop_among_numbered_classes_is_missing(tmp_path):
    for third, classes in ((".", 2), ("None", 3)):
        dataset = loaded(tmp_path, beside("c", [0, 1] * 6 + [third]), targets=("c",))
        assert len(dataset.schema.fields[-1].classes) == classes


def test_codes_that_look_like_numbers(tmp_path):
    dataset = loaded(tmp_path, beside("c", [10**17 + n for n in range(4)]))
    assert dataset.columns[-1].role == "category" and dataset.fields["features"].shape[1] == 10
    (question,) = loaded(tmp_path, beside("c", ["4E11", "4012", "2E3"])).questions
    settings = answered(data_at(tmp_path / "t.csv"), question, "code")
    assert load_dataset(settings).columns[-1].role == "category"
    assert not loaded(tmp_path, beside("c", ["4E11", "4.5E11", "2E11"])).questions


def test_true_and_false_may_later_be_one_and_zero(tmp_path):
    dataset = loaded(tmp_path, beside("c", [True, False, False]))
    assert_replays(dataset, write_csv(tmp_path / "new.csv", beside("c", [1, 0, 0])))


def test_an_en_dash_is_a_minus_sign(tmp_path):
    dataset = loaded(tmp_path, beside("c", ["–1.5", "2.5", "0.5"]))
    assert dataset.fields["features"][:3, -1].tolist() == [-1.5, 2.5, 0.5]


def test_the_target_may_be_none(tmp_path):
    assert "'y'" in repr(layerloom.new(write_csv(tmp_path / "t.csv", [HEADER, *ROWS]), None))


def test_values_with_spaces_in_arff_and_in_columns_of_fixed_width(tmp_path):
    rows = [(9, "12-15 years", 10.5), (11, "< 12 years", 34.25), (13, "none", 2.75)] * 5
    head = "@attribute a real\n@attribute b {none}\n@attribute c real\n@data\n"
    (tmp_path / "t.arff").write_text(head + "".join("{},{},{}\n".format(*row) for row in rows))
    lines = ("{:>6}{:>14}{:>8}\n".format(*row) for row in ("abc", *rows))
    (tmp_path / "t.dat").write_text("".join(lines))
    for table in map(read_table, (tmp_path / "t.arff", tmp_path / "t.dat")):
        assert table.labels("b").texts() == [row[1] for row in rows]
        assert table.numbers("c").values.tolist() == [row[2] for row in rows]


def test_other_compression_is_named(tmp_path):
    (tmp_path / "t.csv.bz2").write_bytes(bz2.compress(b"a,b\n1,2\n"))
    with pytest.raises(UserError, match="is compressed"):
        read_table(tmp_path / "t.csv.bz2")


def test_a_few_combinations_of_labels_are_several_labels(tmp_path):
    cells = ["No Finding", "Mass|Nodule", "Mass", "Nodule", "Edema|Mass"]
    dataset = loaded(tmp_path, beside("c", cells), targets=("c",))
    assert dataset.encoding.fields["c"].labels == ["Edema", "Mass", "No Finding", "Nodule"]
    assert any("several labels" in each for each in said(dataset))
