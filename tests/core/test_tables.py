import csv
import gzip
import io

import numpy as np
import pytest

from layerloom.data.loading import load_dataset
from layerloom.runtime.errors import UserError
from layerloom.runtime.table_files import read_table
from tests.helpers import data_at, plants, shared, write_csv


def text_of(rows, **dialect):
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n", **dialect).writerows(rows)
    return stream.getvalue()


def respelled(number, word=str):
    header, *rows = plants()
    return [header, *([number(c) if isinstance(c, float) else word(c) for c in r] for r in rows)]


def german(number):
    return f"{number:,}".translate(str.maketrans(",.", ".,"))


CLEAN = text_of(plants())
AS_SAVED = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "cp1252": CLEAN.encode("cp1252"),
    "utf-16 with tabs": text_of(plants(), delimiter="\t").encode("utf-16"),
    "quoted": text_of(plants(), quoting=csv.QUOTE_ALL).encode(),
    "padded": CLEAN.replace(",", " , ").encode(),
    "german": text_of(respelled(german), delimiter=";").encode(),
    "quoted decimal commas": text_of(respelled(lambda n: str(n).replace(".", ","))).encode(),
    "thousands": text_of(respelled(lambda n: f"{n:,}")).encode(),
    "sep line": ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
    "titles": ("Plants, 2026\nSite,North,,,\n,,,,\n" + CLEAN).encode(),
    "footnote": (CLEAN + ",,,,\nSource: our garden,,,,\n").encode(),
    "total": (CLEAN + "Total,450,,700000,\n").encode(),
    "blank lines": ("\n" + CLEAN.replace("\n", "\n\n")).encode(),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()).encode(),
    "no header": CLEAN.split("\n", 1)[1].encode(),
    "row index": text_of([[i - 1 if i else "", *row] for i, row in enumerate(plants())]).encode(),
    "units": CLEAN.replace("\n", "\nmm,(mm),,g,\n", 1).encode(),
    "two files joined": (text_of(plants()[:40]) + text_of(plants()[:1] + plants()[40:])).encode(),
    "markdown fence": f"```csv\n{CLEAN}```\n".encode(),
    "full width": CLEAN.replace("1", "\uff11", 9).replace("clay", "\uff43lay", 1).encode(),
    "full stops": CLEAN.replace("moss", "moss.", 2).encode(),
    "cased labels": CLEAN.replace("fern", "FERN ", 3).replace("clay", "Clay", 2).encode(),
}


def load(tmp_path, rows, **settings):
    return load_dataset(data_at(write_csv(tmp_path / "t.csv", rows), **settings))


def assert_is_plants(dataset):
    rows = plants()[1:]
    features, kinds = dataset.fields.values()
    expected = [[r[0], r[1], *(r[2] == s for s in ("clay", "löss", "sand")), r[3]] for r in rows]
    assert np.array_equal(features, np.array(expected, np.float32))
    assert [dataset.schema.fields[1].classes[k] for k in kinds] == [row[4] for row in rows]


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_table_as_people_save_it_reads_like_the_clean_one(tmp_path, form):
    (tmp_path / "t.csv").write_bytes(AS_SAVED[form])
    assert_is_plants(load_dataset(data_at(tmp_path / "t.csv")))


def test_a_gzipped_table(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert_is_plants(load_dataset(data_at(tmp_path / "t.csv.gz")))


@pytest.mark.parametrize("gap", ["", "NA", "?", "n/a", "-", "#N/A", "not measured"])
def test_a_gap_takes_the_median_of_the_training_rows_alone(tmp_path, gap):
    rows = plants()
    rows[5][1] = gap
    dataset = load(tmp_path, rows)
    known = [rows[index + 1][1] for index in dataset.splits.train if index != 4]
    assert dataset.fields["features"][4, 1] == np.float32(np.median(known))
    assert any("1 missing value" in note for note in dataset.notes)


def test_rows_without_a_target_are_counted_and_left_out(tmp_path):
    rows = plants()
    rows[1][4], rows[2][4] = "", "NA"
    dataset = load(tmp_path, rows)
    assert sorted(np.concatenate(dataset.splits)) == list(range(2, 90))
    assert "Left out 2 samples without a target: rows 1, 2." in dataset.notes


def test_splits_are_stratified_and_a_lone_sample_trains(tmp_path):
    dataset = load(tmp_path, [*plants(300), [1.5, 1.5, "clay", 1.5, "rare"]])
    assert 300 in dataset.splits.train
    for part in dataset.splits[1:]:
        assert np.bincount(dataset.fields["kind"][part]).tolist() == [15, 15, 0, 15]


def test_identifiers_and_free_text_are_ignored_unless_asked_for(tmp_path):
    header, *rows = plants()
    rows = [
        ["PlantId", "note", *header],
        *([7 * i, f"seen on day {i}", *r] for i, r in enumerate(rows)),
    ]
    assert_is_plants(load(tmp_path, rows))
    dataset = load(tmp_path, rows, roles={"PlantId": "number", "soil": "ignore"})
    assert dataset.encoding.fields["features"].feature_names() == [
        "PlantId",
        "height",
        "width",
        "weight",
    ]


@pytest.mark.parametrize(
    ("values", "task", "classes"),
    [
        ([0, 1], "auto", ("0", "1")),
        (["1.0", "10", "2", "1"], "auto", ("1", "2", "10")),
        (["aa", "Aa", "AA"], "auto", ("AA", "Aa", "aa")),
        (["None", "mild"], "auto", ("mild", "None")),
        ([0, 1, 2], "regress", ()),
        ([0.5, 1.5, 2.25], "auto", ()),
    ],
)
def test_what_a_target_holds(tmp_path, values, task, classes):
    rows = [["x", "y"], *([i / 7, values[i % len(values)]] for i in range(40))]
    assert load(tmp_path, rows, task=task).schema.fields[1].classes == classes


def test_column_names_stay_text_in_queries(tmp_path):
    rows = plants()
    rows[0][:3] = ['"; DROP TABLE cells; --', "a", "a"]
    assert_is_plants(load(tmp_path, rows))


@pytest.mark.parametrize(
    ("content", "settings", "words"),
    [
        (b"", {}, "is empty"),
        (b"a,b\n", {}, "no rows"),
        (b"PK\x03\x04" + bytes(range(256)) * 4, {}, "cannot be read as a spreadsheet"),
        (CLEAN.encode() + b"1,2,3,4,5,6,7\n", {}, "line 92: it has 7 values where the table has 5"),
        (CLEAN.encode(), {"targets": ("colour",)}, "no column 'colour'. Its columns are 'height'"),
        (CLEAN.encode(), {"task": "regress"}, "to regress needs numbers, but 'kind' has 'fern'"),
        (CLEAN.encode(), {"targets": ("weight",), "task": "classify"}, "too many to be classes"),
        (b"a,b\n1,x\n2,x\n3,x\n", {}, "only 'x'"),
    ],
)
def test_a_bad_table_names_the_cause(tmp_path, content, settings, words):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(UserError, match=words) as raised:
        load_dataset(data_at(tmp_path / "t.csv", **settings))
    assert "t.csv" in str(raised.value)


def test_a_changed_file_is_read_again(tmp_path):
    assert len(load(tmp_path, plants(30)).fields["kind"]) == 30
    assert len(load(tmp_path, plants(60)).fields["kind"]) == 60


@pytest.mark.parametrize(
    ("name", "rows", "columns"),
    [
        ("tables/penguins.csv", 344, 8),
        ("tables/titanic.csv", 891, 11),
        ("tables/wdbc.data", 569, 32),
        ("tables/winequality-red.csv", 1599, 12),
        ("tables/california_housing.csv", 20640, 10),
        ("text/SMSSpamCollection", 5574, 2),
    ],
)
def test_real_tables_have_all_their_rows(name, rows, columns):
    table = read_table(shared(name))
    assert (table.count, len(table.columns)) == (rows, columns)
