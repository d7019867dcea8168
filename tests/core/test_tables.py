import csv
import gzip
import io
import zipfile

import duckdb
import numpy as np
import openpyxl
import pytest
from PIL import Image

from layerloom.data.loading import load_dataset
from layerloom.project.data_settings import FileOptions
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.kinds.table import delimited, reader
from layerloom.storage.project_file import load_project
from tests.helpers import data_at, loaded, plants, read_table, shared, write_csv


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
    "spaces": "".join(f"  {'   '.join(map(str, row))}\n" for row in plants()).encode(),
    "spaces and decimal commas": text_of(
        respelled(lambda n: str(n).replace(".", ",")), delimiter=" "
    ).encode(),
    "written by R": (
        '"height" "width" "soil" "weight" "kind"\n'
        + text_of(
            [[str(n), *row] for n, row in enumerate(plants()[1:], 1)],
            delimiter=" ",
            quoting=csv.QUOTE_NONNUMERIC,
        )
    ).encode(),
    "trailing delimiters": (CLEAN + CLEAN.splitlines()[0] + ",,\n").encode(),
    "constant column": text_of(
        [["site" if row[0] == "height" else 7, *row] for row in plants()]
    ).encode(),
    "named empty column": text_of(
        [[*row, "remark" * (row[0] == "height")] for row in plants()]
    ).encode(),
    "units in cells": text_of(respelled(lambda n: f"{n} mm")).encode(),
    "cased labels": CLEAN.replace("fern", "FERN ", 3).replace("clay", "Clay", 2).encode(),
}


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


@pytest.mark.parametrize("form", AS_SAVED)
def test_a_large_file_reads_like_a_small_one(tmp_path, monkeypatch, form):
    monkeypatch.setattr(delimited, "HEAD_CHARACTERS", 1500)
    monkeypatch.setattr(reader, "LARGE", 0)
    (tmp_path / "t [1].csv").write_bytes(AS_SAVED[form])
    assert_is_plants(load_dataset(data_at(tmp_path / "t [1].csv")))


def write_xlsx(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def write_ods(path):
    def cell(value):
        if isinstance(value, str):
            text = f"<text:p>{value}</text:p>"
            return f'<table:table-cell office:value-type="string">{text}</table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    rows = "".join(f"<table:table-row>{''.join(map(cell, r))}</table:table-row>" for r in plants())
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            '<office:document-content><office:body><office:spreadsheet><table:table table:name="S">'
            f"{rows}</table:table></office:spreadsheet></office:body></office:document-content>",
        )


def write_parquet(path):
    source = write_csv(path.with_suffix(".csv"), plants())
    duckdb.read_csv(str(source)).write_parquet(str(path))


def write_records(path):
    header, *rows = plants()
    np.save(path, np.rec.fromrecords(rows, names=header))


def write_arrays(path):
    header, *rows = plants()
    np.savez(path, **dict(zip(header, map(np.array, zip(*rows, strict=True)), strict=True)))


OTHER_KINDS = {
    "t.xlsx": lambda path: write_xlsx(
        path, About=[["Our plants"]], Data=[["Plants, 2026"], [], *plants(), [], ["Source: us"]]
    ),
    "xlsx saved as.xls": lambda path: write_xlsx(path, Data=plants()),
    "text saved as.xls": lambda path: write_csv(path, plants(), delimiter="\t"),
    "t.ods": write_ods,
    "t.parquet": write_parquet,
    "t.npy": write_records,
    "t.npz": write_arrays,
}


@pytest.mark.parametrize("name", OTHER_KINDS)
def test_every_kind_of_file_gives_the_same_table(tmp_path, name):
    OTHER_KINDS[name](tmp_path / name)
    assert_is_plants(load_dataset(data_at(tmp_path / name)))
    content = (tmp_path / name).read_bytes()
    if "text" not in name:
        (tmp_path / name).write_bytes(content[: len(content) // 2])
        with pytest.raises(UserError, match=r"damaged|cannot be read"):
            load_dataset(data_at(tmp_path / name))


def test_a_sheet_is_chosen_by_name_and_its_numbers_are_never_thousands(tmp_path):
    small = [["x", "y"], *([round(1.001 + n, 3), f"{n},5"] for n in range(30))]
    path = write_xlsx(tmp_path / "t.xlsx", Small=small, Large=plants())
    dataset = load_dataset(data_at(path, file=FileOptions(sheet="Small"), task="regress"))
    assert dataset.fields["features"][:2, 0].tolist() == pytest.approx([1.001, 2.001])
    assert dataset.fields["y"][:2, 0].tolist() == [0.5, 1.5]
    with pytest.raises(UserError, match="no filled sheet 'Other', only 'Small', 'Large'"):
        load_dataset(data_at(path, file=FileOptions(sheet="Other")))


def test_arrays_with_their_own_test_part_and_one_hot_labels(tmp_path):
    x, y = np.random.default_rng(0).random((40, 3), np.float32), np.arange(40) % 4
    hot = np.eye(4)[y]
    np.savez(tmp_path / "t.npz", X_test=x[30:], X_train=x[:30], y_train=hot[:30], y_test=hot[30:])
    dataset = load_dataset(data_at(tmp_path / "t.npz"))
    assert np.array_equal(dataset.fields["features"][dataset.splits.test], x[30:])
    assert np.array_equal(dataset.fields["y"][dataset.splits.test], y[30:])


def test_pickled_arrays_are_refused(tmp_path):
    np.save(tmp_path / "t.npy", np.array([{}, {}]))
    with pytest.raises(UserError, match="holds Python objects"):
        load_dataset(data_at(tmp_path / "t.npy"))


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_stray_quotation_marks_lose_no_row(tmp_path, delimiter):
    texts = ['"opens here', "plain", 'closes here"', 'a 5" nail', '"alone', "last"]
    lines = [f"{n}{delimiter}{text}" for n, text in enumerate(texts)]
    (path := tmp_path / "t.csv").write_text("\n".join([f"n{delimiter}text", *lines]))
    assert read_table(path).labels("text").texts() == texts
    # Cut short, the file is valid, so the standard decides; but the other reading is offered.
    path.write_text("\n".join([f"n{delimiter}text", *lines[:3]]))
    table = read_table(path)
    assert table.count == 1 and table.notes[0].answers[-1].changes == ("file.quotes=text",)
    assert read_table(path, quotes="text").labels("text").texts() == texts[:3]


def test_one_column_beside_its_row_names_keeps_its_header(tmp_path):
    rows = [["", "level"], *([n, n / 2] for n in range(1, 9))]
    assert read_table(write_csv(tmp_path / "t.csv", rows)).columns == ["column 1", "level"]


def test_years_can_name_columns(tmp_path):
    rows = [["", 1990, 2000, 2010], *([n, n / 2, 3, 4] for n in range(1, 9))]
    assert read_table(write_csv(tmp_path / "t.csv", rows)).columns[1:] == ["1990", "2000", "2010"]


def test_quoted_line_breaks_stay_within_their_cell(tmp_path):
    rows = [["n", "text", "y"], *([n, f"one, two\nthree {n}", n % 2] for n in range(5))]
    table = read_table(write_csv(tmp_path / "t.csv", rows))
    assert table.labels("text").texts() == [f"one, two three {n}" for n in range(5)]


def test_a_word_far_down_a_column_and_a_long_identifier(tmp_path):
    rows = [["id", "x"], *([90071992547409920 + n, n / 2] for n in range(400)), [7, "broken"]]
    table = read_table(write_csv(tmp_path / "t.csv", rows))
    assert table.labels("id").texts() == [str(row[0]) for row in rows[1:]]
    assert table.numbers("x").values[:-1].tolist() == [n / 2 for n in range(400)]
    assert np.isnan(table.numbers("x").values[400]) and table.syntax("x").missing == ["broken"]


def test_guesses_about_the_file_can_be_overruled(tmp_path):
    rows = [["рост", "вид"], *([f"{n},500", "ель" if n % 2 else "дуб"] for n in range(1, 30))]
    (tmp_path / "t.csv").write_bytes(text_of(rows, delimiter="|").encode("cp1251"))
    options = FileOptions(encoding="cp1251", decimal="comma", delimiter="bar", header="yes")
    dataset = load_dataset(data_at(tmp_path / "t.csv", file=options))
    assert dataset.schema.fields[1].classes == ("дуб", "ель")
    assert dataset.fields["features"][0, 0] == 1.5
    with pytest.raises(UserError, match="no encoding 'klingon'"):
        load_dataset(data_at(tmp_path / "t.csv", file=FileOptions(encoding="klingon")))


def test_too_many_columns_or_categories_are_refused(tmp_path):
    (tmp_path / "wide.csv").write_text(("1," * 50_000 + "1\n") * 2)
    with pytest.raises(UserError, match="50,001 columns, and the limit is 50,000"):
        load_dataset(data_at(tmp_path / "wide.csv"))
    rows = [["code", "y"], *([f"c{n}", n % 2] for n in range(1001))]
    with pytest.raises(UserError, match="1,001 categories, and the limit is 1,000"):
        loaded(tmp_path, rows, roles={"code": "category"})


def test_a_gzipped_table(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(CLEAN.encode()))
    assert_is_plants(load_dataset(data_at(tmp_path / "t.csv.gz")))


@pytest.mark.parametrize("gap", ["", "NA", "?", "n/a", "-", "#N/A", "not measured"])
def test_a_gap_takes_the_median_of_the_training_rows_alone(tmp_path, gap):
    rows = plants()
    rows[5][1] = gap
    dataset = loaded(tmp_path, rows)
    known = [rows[index + 1][1] for index in dataset.splits.train if index != 4]
    assert dataset.fields["features"][4, 1] == np.float32(np.median(known))
    assert any("1 missing value" in note for note in dataset.notes)


def test_rows_without_a_target_are_counted_and_left_out(tmp_path):
    rows = plants()
    rows[1][4], rows[2][4] = "", "NA"
    dataset = loaded(tmp_path, rows)
    assert sorted(np.concatenate(dataset.splits)) == list(range(2, 90))
    assert "Left out 2 samples without a target: rows 1, 2." in dataset.notes


def test_splits_are_stratified_and_a_lone_sample_trains(tmp_path):
    dataset = loaded(tmp_path, [*plants(300), [1.5, 1.5, "clay", 1.5, "rare"]])
    assert 300 in dataset.splits.train
    for part in dataset.splits[1:]:
        assert np.bincount(dataset.fields["kind"][part]).tolist() == [15, 15, 0, 15]


def test_identifiers_and_free_text_are_ignored_unless_asked_for(tmp_path):
    header, *rows = plants()
    rows = [
        ["PlantId", "note", *header],
        *([7 * i, f"seen on day {i}", *r] for i, r in enumerate(rows)),
    ]
    assert_is_plants(loaded(tmp_path, rows))
    dataset = loaded(tmp_path, rows, roles={"PlantId": "number", "soil": "ignore"})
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
    assert loaded(tmp_path, rows, task=task).schema.fields[1].classes == classes


def test_column_names_stay_text_in_queries(tmp_path):
    rows = plants()
    rows[0][:3] = ['"; DROP TABLE cells; --', "a", "a"]
    assert_is_plants(loaded(tmp_path, rows))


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
    assert len(loaded(tmp_path, plants(30)).fields["kind"]) == 30
    assert len(loaded(tmp_path, plants(60)).fields["kind"]) == 60


@pytest.mark.parametrize(
    ("name", "rows", "columns"),
    [
        ("tables/penguins.csv", 344, 8),
        ("tables/titanic.csv", 891, 11),
        ("tables/wdbc.data", 569, 32),
        ("tables/ENB2012_data.xlsx", 768, 10),
        ("timeseries/GunPoint/GunPoint_TEST.txt", 150, 151),
        ("tables/winequality-red.csv", 1599, 12),
        ("tables/california_housing.csv", 20640, 10),
        ("text/SMSSpamCollection", 5574, 2),
    ],
)
def test_real_tables_have_all_their_rows(name, rows, columns):
    table = read_table(shared(name))
    assert (table.count, len(table.columns)) == (rows, columns)


def test_an_ensemble_takes_embedded_categories_and_several_targets(cli, tmp_path):
    random = np.random.default_rng(0)
    x, places = random.normal(size=1100).round(3), random.integers(120, size=1100)
    rows = [
        [a, f"town {p}", "ny"[int(a > 0)], b]
        for a, p, b in zip(x, places, 2 * x + places % 2, strict=True)
    ]
    write_csv(tmp_path / "t.csv", [["x", "town", "sold", "price"], *rows])
    cli("new", "p.layerloom", "--data", "t.csv", "--target", "sold", "--target", "price")
    types = [node.type for node in load_project(tmp_path / "p.layerloom").graph.nodes]
    assert (types.count("ensemble"), types.count("vote")) == (2, 2)
    assert not cli("check", "p.layerloom", "--json").json["problems"]
    scores = cli("train", "p.layerloom", "--epochs", 12, "--json").json["metrics"]["test"]
    assert scores["sold.accuracy"] > 0.9
    assert scores["price.rmse"] < 0.4  # Without the town, it cannot be below 0.5.


def test_columns_beside_a_text_can_act_together(cli, tmp_path):
    points = np.random.default_rng(0).normal(size=(400, 2)).round(3)
    rows = [
        [f"it was a day like number {n} of many", a, b, "ny"[int(a * b > 0)]]
        for n, (a, b) in enumerate(points)
    ]
    write_csv(tmp_path / "t.csv", [["remark", "a", "b", "sold"], *rows])
    cli("new", "p.layerloom", "--data", "t.csv", "--target", "sold")
    assert load_project(tmp_path / "p.layerloom").data_schema.fields[0].padded
    scores = cli("train", "p.layerloom", "--epochs", 20, "--json").json["metrics"]["test"]
    assert scores["accuracy"] > 0.85


def test_a_last_row_of_missing_values_is_counted(tmp_path):
    dataset = loaded(tmp_path, [*plants(), ["?"] * 5])
    assert "Left out 1 sample without a target: row 91." in dataset.notes


def test_labels_0_and_1_are_not_the_names_of_numbered_photos_nearby(tmp_path):
    (tmp_path / "photos").mkdir()
    for number in range(30):
        Image.new("L", (4, 4), number).save(tmp_path / "photos" / f"{number}.png")
    rows = [["dose", "sick"], *([1000 + 7 * n, n % 2] for n in range(40))]
    assert loaded(tmp_path, rows).kind.name == "table"
