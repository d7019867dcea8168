"""Tables that are easy to read wrongly without any sign of it."""

import json
import zipfile
from datetime import datetime, time, timedelta
from pathlib import Path

import duckdb
import numpy as np
import openpyxl
import pytest

from layerloom.data.loading import load_dataset
from layerloom.project.data_settings import FileOptions, SplitRule
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.batching import encode_fields
from tests.helpers import answered, data_at, loaded, read_table, reread, said, write_csv

ROWS = [[n + 0.5, 100 + n * 7 % 11, n * 5 % 13 + 0.25] for n in range(20)]
NOISE = np.random.default_rng(0).normal(size=(400, 2)).round(3).tolist()


def body(delimiter, rows=ROWS):
    return "".join(delimiter.join(map(str, row)) + "\n" for row in rows)


def table_of(folder, text, *known, **choices):
    (folder / "t.txt").write_text(text)
    return reread(folder / "t.txt", *known) if known else read_table(folder / "t.txt", **choices)


def numbers_of(table, names):
    return np.column_stack([table.numbers(name).values for name in names]).tolist()


def beside_noise(name, values):
    return [[name, "x", "out"], *([each, *row] for each, row in zip(values, NOISE, strict=False))]


def first_feature(dataset):
    return dataset.fields["features"][:, 0].tolist()


def predicted(folder, dataset, rows):
    source = dataset.encoding.open(write_csv(folder / "new.csv", rows), to_predict=True)
    return encode_fields(dataset.encoding, source, ["features"])["features"], source.notes


def says(dataset, words):
    return any(words in note for note in said(dataset))


def sheet_of(path, rows, *merged):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    for cells_ in merged:
        book.active.merge_cells(cells_)
    book.save(path)
    return read_table(path)


NAMED = [[2 * n + 1, *row] for n, row in enumerate(ROWS)]
HEADERS = {
    "R with tabs": "a\tb\ty\n" + body("\t", NAMED),
    "R with commas": "a,b,y\n" + body(",", NAMED),
    "savetxt": "# a b y\n" + body(" "),
    "savetxt with commas": "# a,b,y\n" + body(","),
    "comments": "# made by our own script\n# on 3 May\n# a b y\n" + body(" "),
    "padded titles": "Our survey,,\n,,\nby us,,\na,b,y\n" + body(","),
    "matlab": "% a b y\n" + body(" "),
    "logger": "TOA5,St1,CR1000,1234,Std,CPU,4521,Tab\na,b,y\nV,mA,%\n,Avg,Smp\n" + body(","),
    "settings": "Model,UV,new\nOperator,AB,CD\nSpeed,Fast,auto\n\na,b,y\n" + body(","),
    "settings with numbers": "Model,UV,new\nSlit,1.0,nm\na,b,y\n" + body(","),
    "summaries": "s,a,b,y\n" + body(",", [*NAMED, [], ["Mean", 1, 2, 3], ["n", 20, 20, 20]]),
    "subtotals": "s,a,b,y\n" + body(",", [*NAMED[:9], ["Average", 1, 2, 3], *NAMED[9:]]),
}


@pytest.mark.parametrize("form", HEADERS)
def test_each_name_stands_above_its_own_values(tmp_path, form):
    assert numbers_of(table_of(tmp_path, HEADERS[form]), "aby") == ROWS
    first = ["s"] if form.startswith("su") else []
    assert numbers_of(table_of(tmp_path, HEADERS[form], *first, *"aby"), "aby") == ROWS


def test_signs_and_words_that_are_data_stay(tmp_path):
    assert table_of(tmp_path, "#,b,y\n" + body(",")).columns == ["#", "b", "y"]
    assert table_of(tmp_path, "# of rooms,b,y\n" + body(",")).columns[0] == "# of rooms"
    assert table_of(tmp_path, "state,a\nOH,1\nRI,2\nSC,3\nSD,4\n").count == 4
    assert table_of(tmp_path, "grade,a\n" + "Poor,1\nGood,2\nAverage,3\n" * 5).count == 15


def test_the_header_line_can_be_given(tmp_path):
    text = "Model,UV,new\nSpeed,Fast,auto\na,b,y\n" + body(",")
    (tmp_path / "t.csv").write_text(text)
    dataset = load_dataset(data_at(tmp_path / "t.csv", file=FileOptions(header_line=3)))
    assert [each.name for each in dataset.columns] == ["a", "b", "y"]
    with pytest.raises(UserError, match="empty from line 99 on"):
        table_of(tmp_path, text, header_line=99)


def test_a_header_of_another_width_is_pointed_out(tmp_path):
    assert "2 names and the rows have 3" in table_of(tmp_path, "a,b\n" + body(",")).notes[0]


def test_two_rows_of_names_are_one_header(tmp_path):
    names, rows = ["id", "Old mass", "Old size", "New mass", "New size"], [[*r, 1] for r in NAMED]
    top, below = ["id", "Old", None, "New", None], [None, "mass", "size", "mass", "size"]
    table = sheet_of(tmp_path / "t.xlsx", [top, below, *rows], "A1:A2", "B1:C1", "D1:E1")
    assert table.columns == names
    for header in (
        "id,Old,,New,\n,mass,size,mass,size",
        ",Old,Old,New,New\n,mass,size,mass,size\nid,,,,",
    ):
        for known in ([], names):
            table = table_of(tmp_path, f"{header}\n{body(',', rows)}", *known)
            assert numbers_of(table, names) == rows


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    rows = [[], ["mouse", "a"], ["M1", 1], [None, 2], ["M2", 3], [None, 4], [None, 5]]
    table = sheet_of(tmp_path / "t.xlsx", rows, "A3:A4", "A5:A6")
    assert table.labels("mouse").texts() == ["M1", "M1", "M2", "M2", ""]


def test_a_merged_cell_in_ods_does_too(tmp_path):
    def cell(text, more=""):
        start = f'<table:table-cell office:value-type="string" {more}>'
        return f"{start}<text:p>{text}</text:p></table:table-cell>"

    empty, covered = (
        '<table:table-cell table:number-columns-repeated="2"/>',
        "<table:covered-table-cell/>",
    )
    rows = [
        cell("mouse") + cell("a"),
        cell("M1", 'table:number-rows-spanned="2"') + cell(1),
        covered + cell(2),
        "<table:table-cell/>" + cell(3),
    ]
    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    with zipfile.ZipFile(tmp_path / "t.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            f'<office:document-content {spaces}><table:table table:name="S">'
            f'<table:table-row table:number-rows-repeated="2">{empty}</table:table-row>'
            + "".join(f"<table:table-row>{empty}{row}</table:table-row>" for row in rows)
            + "</table:table></office:document-content>",
        )
    assert read_table(tmp_path / "t.ods").labels("mouse").texts() == ["M1", "M1", ""]


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("1.5D-03", 0.0015),
        ("2.5 × 10^3", 2500),
        ("4.2**", 4.2),
        ("1.5-", -1.5),
        ("3,5 ± 0,2", 3.5),
        ("(1,200.5)", -1200.5),
    ],
)
def test_numbers_as_papers_and_accounts_write_them(tmp_path, cell, number):
    table = table_of(tmp_path, f"a;b\n{cell};x\n{cell};y\n", "a")
    assert table.numbers("a").values.tolist() == [number] * 2


@pytest.mark.parametrize("name", ["t.json", "t.jsonl"])
def test_json_records(tmp_path, name):
    records = [{"a": 1.5, "day": "01/02/2026"}, {"a": "NA", "day": "03/02/2026"}, {"a": 2}]
    lines = "\n".join(map(json.dumps, records))
    (tmp_path / name).write_text(lines if name.endswith("l") else json.dumps(records, indent=1))
    table = read_table(tmp_path / name)
    assert table.numbers("a").values.tolist() == pytest.approx([1.5, np.nan, 2], nan_ok=True)
    assert table.labels("a").values == ["1.5", "2"]
    assert table.labels("day").texts() == ["01/02/2026", "03/02/2026", ""]


def test_the_word_test_alone_makes_no_split(tmp_path):
    assert len(loaded(tmp_path, beside_noise("set", ["test", "control"] * 20)).splits.test) == 6
    np.savez(tmp_path / "t.npz", X=NOISE, y=np.arange(400) % 2, test_indices=np.arange(9))
    assert load_dataset(data_at(tmp_path / "t.npz")).fields["features"].shape == (400, 2)


@pytest.mark.parametrize(
    ("name", "pieces", "between", "tokens"),
    [
        ("probe", list("ACGT"), "", "ACGT"),
        ("epitope", ["KL", "W", "EY"], "", "KLWEY"),
        ("SMILES", ["C", "c1", "(=O)"], "", "Cc1(=O)"),
        ("review", ["很好", "质量", "差"], "", "很好质量差"),
        ("review", ["फिल्म", "अच्छी", "नहीं"], " ", ["फिल्म", "अच्छी", "नहीं"]),
    ],
)
def test_sequences_and_other_scripts_are_texts(tmp_path, name, pieces, between, tokens):
    texts = map(between.join, np.random.default_rng(0).choice(pieces, (40, 12)))
    dataset = loaded(tmp_path, beside_noise(name, texts))
    assert set(dataset.encoding.fields[name].vocabulary) == set(tokens)


def test_a_workbook_in_the_old_format():
    table = read_table(Path(__file__).with_name("old_format.xls"))
    assert table.labels("soil").texts() == ["löss", "löss", "clay"]
    assert table.numbers("height").values.tolist() == [1.234, 20, -3.5]
    assert table.labels("sown").texts()[0] == "2026-01-31"


@pytest.mark.parametrize("every", [2, 9])
def test_blank_cells_in_columns_of_fixed_width_keep_their_place(tmp_path, every):
    rows = [[a, b if n % every else "", y] for n, (a, b, y) in enumerate(ROWS)]
    text = "".join(f"{a:>7}{b:>7}{y:>7}\n" for a, b, y in ["aby", *rows])
    expected = [[each or np.nan for each in row] for row in rows]
    np.testing.assert_equal(numbers_of(table_of(tmp_path, text), "aby"), expected)


def test_short_rows_that_do_not_line_up_are_pointed_out(tmp_path):
    assert "1 row, from line 22" in table_of(tmp_path, f"a b y\n{body(' ')}1 2\n").notes[0]


@pytest.mark.parametrize("delimiter", "\t;")
def test_a_decimal_comma_far_down(tmp_path, delimiter):
    rows = [["a", "b"], *([n, n] for n in range(300)), ["1,5", "2"], ["1,250", "3"]]
    table = table_of(tmp_path, body(delimiter, rows))
    assert table.numbers("a").values[-3:].tolist() == [299, 1.5, 1.25]


@pytest.mark.parametrize("classes", [("1.1", "1.10", "1.2"), ("Ca", "K", "Na")])
def test_classes_that_look_like_something_else(tmp_path, classes):
    dataset = loaded(tmp_path, beside_noise("kind", classes * 20), targets=("kind",))
    assert dataset.schema.fields[1].classes == classes
    assert dataset.fields["kind"].tolist() == [0, 1, 2] * 20
    dataset = loaded(tmp_path, beside_noise("kind", classes * 20))
    features, _ = predicted(tmp_path, dataset, [["kind", "x"], [classes[1], 0]])
    assert features[0, :3].tolist() == [0, 1, 0]


def test_a_limit_is_read_as_its_value_unless_it_names_a_band(tmp_path):
    dataset = loaded(tmp_path, beside_noise("lead", ["<0.5", "> 200", "≤1", *range(2, 40)]))
    assert first_feature(dataset)[:4] == [0.5, 200, 1, 2] and says(dataset, "limit in 3 cells")
    assert loaded(tmp_path, beside_noise("age", ["<=30", ">30"] * 20)).columns[0].role == "category"


def test_a_sign_among_digits_does_not_pass_for_another_encoding(tmp_path):
    assert first_feature(loaded(tmp_path, beside_noise("t", ["−3", *range(5, 40)])))[0] == -3


def test_times_of_day_and_durations_are_seconds(tmp_path):
    for spell in (lambda n: time(n, 5), lambda n: timedelta(hours=n, minutes=5)):
        dataset = loaded(tmp_path, beside_noise("took", map(spell, range(24))))
        assert first_feature(dataset) == [3600 * n + 300 for n in range(24)]
    spelled = {"1 day, 0:00:01": 86401, "2 days": 172800, "12:30 AM": 1800, "59:30": 3570}
    spelled |= {f"1:00:{n}.5": 3600.5 + n for n in range(10, 30)}
    assert first_feature(loaded(tmp_path, beside_noise("took", spelled))) == list(spelled.values())
    assert loaded(tmp_path, beside_noise("mix", ["1:10", "1:20"] * 9)).columns[0].role == "category"


@pytest.mark.parametrize(
    ("trained", "same", "other", "words"),
    [
        ("{} mg", "45mg", "0.045 g", "is in 'g', but .* in 'mg'"),
        ("{}%", "45", "0.45", "seems to hold fractions"),
        ("${}", "45 USD", "€45", "is in '€'"),
        ("{}", "45 g", "0.045 kg", "without a unit"),
    ],
)
def test_another_unit_is_refused(tmp_path, trained, same, other, words):
    dataset = loaded(tmp_path, beside_noise("dose", map(trained.format, range(20, 80))))
    features, notes = predicted(tmp_path, dataset, [["dose", "x"], [same, 0]])
    assert features[0, 0] == 45 and not notes
    with pytest.raises(UserError, match=words):
        predicted(tmp_path, dataset, [["dose", "x"], [other, 0]])
    assert "'dose' has 9000" in predicted(tmp_path, dataset, [["dose", "x"], [9000, 0]])[1][0]


@pytest.mark.parametrize("marks", [[-9999], [999, 999], [-999.25, -9999], [9.96921e36], [-200] * 3])
def test_a_sentinel_is_a_gap_in_inputs_and_targets_unless_declined(tmp_path, marks):
    levels = [*marks, *(n / 4 for n in range(101))]
    rows = beside_noise("level", levels)
    dataset = loaded(tmp_path, rows)
    median = np.median([levels[n] for n in dataset.splits.train if n >= len(marks)])
    assert dataset.fields["features"][0, :2].tolist() == [median, 1]
    later, _ = predicted(tmp_path, dataset, [["level", "x"], [marks[0], marks[0]]])
    assert later[0, 0] == median and abs(later[0, 2]) < 1
    (note,) = (each for each in dataset.notes if "lies far" in each)
    undone = load_dataset(answered(data_at(tmp_path / "t.csv"), note, "measurement"))
    assert first_feature(undone) == pytest.approx(levels)
    if marks[0] == -200:  # It takes a second column to show that this is a code.
        rows[9][1] = rows[10][1] = rows[11][1] = -200
    splits = loaded(tmp_path, rows, targets=("level",)).splits
    assert sorted(np.concatenate(splits)) == list(range(len(marks), len(levels)))


@pytest.mark.parametrize(
    "values",
    [[-100] * 9 + [*range(5, 95)], [999, 999, *range(0, 400, 5)], [-99, *range(-20, 20)]],
)
def test_a_target_that_could_be_real_keeps_its_rows_unless_declined(tmp_path, values):
    rows = beside_noise("y", values)
    dataset = loaded(tmp_path, rows, targets=("y",))
    assert dataset.fields["y"][:, 0].tolist() == values
    assert len(np.concatenate(dataset.splits)) == len(values)
    (question,) = (each for each in dataset.questions if "Is it real?" in each)
    settings = data_at(tmp_path / "t.csv", targets=("y",))
    assert question not in load_dataset(answered(settings, question, "real")).questions
    splits = load_dataset(answered(settings, question, "missing")).splits
    assert np.concatenate(splits).min() == values.count(values[0])


def test_999_is_a_price_among_prices_and_a_name_among_groups(tmp_path):
    prices = [9, 19, 29, 49.99, 999] * 8
    assert first_feature(loaded(tmp_path, beside_noise("fee", prices))) == pytest.approx(prices)
    sites = np.array([1, 2, 3, 4, 5, 999] * 20)
    rule = SplitRule(method="group", columns=("site",))
    splits = loaded(tmp_path, beside_noise("site", sites), split_by=rule).splits
    assert sum(len(set(sites[part])) for part in splits) == 6


@pytest.mark.parametrize(("name", "parts"), [("nr", 1), ("NO", 2)])
def test_a_panels_number_groups_the_split(tmp_path, name, parts):
    people = np.repeat(np.arange(13, 53, 2), 8)
    splits = loaded(tmp_path, beside_noise(name, people)).splits
    assert min(2, max(sum(who in people[part] for part in splits) for who in people)) == parts


def test_arff_names_its_columns_and_quotes_in_its_own_way(tmp_path):
    head = "% a, b\n@RELATION r\n@attribute 'leaf, length' real\n@ATTRIBUTE 2\tNUMERIC\n"
    head += "@attribute class{'a, b',c}\n\n@data\n"
    (path := tmp_path / "t.arff").write_text(head + "1.5, ?,'a, b'\n% x\n2,3,'it\\'s' % y\n")
    table = read_table(path)
    assert table.columns == ["leaf, length", "2", "class"]
    assert [table.cells(name).written.texts() for name in table.columns] == [
        ["1.5", "2"],
        ["", "3"],
        ["a, b", "it's"],
    ]
    for rows, words in (("{0 1, 2 c}", "sparse"), ("1,2", "line 8: it has 2 values for 3")):
        path.write_text(head + rows)
        with pytest.raises(UserError, match=words):
            read_table(path)


def test_libsvm_is_refused_but_times_of_day_are_not(tmp_path):
    with pytest.raises(UserError, match="libsvm"):
        table_of(tmp_path, "+1 1:0.5 3:12\n-1 2:1 3:-2e-3\n" * 10)
    assert table_of(tmp_path, "".join(f"{n} 12:{n} 13:{n}\n" for n in range(10, 30))).count == 20


@pytest.mark.parametrize("dashes", ["-,-,-", "---,,–"])
def test_a_row_of_dashes_under_the_header_is_no_sample(tmp_path, dashes):
    table = table_of(tmp_path, f"a,b,c\n{dashes}\n" + body(","))
    assert numbers_of(table, "abc") == ROWS and "1 row" in table.notes[0]


def test_a_nul_spoils_at_most_its_own_cell(tmp_path):
    table = table_of(tmp_path, "a,b,c\n" + body(",") + "\0\0\x007,8\0,1\x002\n" + "\0" * 900)
    np.testing.assert_equal(numbers_of(table, "abc"), [*ROWS, [7, 8, np.nan]])
    with pytest.raises(UserError, match="not a table"):
        table_of(tmp_path, bytes(range(128)).decode() * 9)


def test_words_for_a_gap_may_be_several_and_change_their_case(tmp_path):
    dataset = loaded(
        tmp_path, beside_noise("zinc", ["ND", "BDL", "<LOD"] * 4 + [*range(30, 0, -1)])
    )
    assert predicted(tmp_path, dataset, [["zinc", "x"], ["nd.", 0]])[0][0, 1] == 1


def test_a_number_near_the_others_is_a_gap_only_on_request(tmp_path):
    rows = beside_noise("level", levels := [999, 999, *range(0, 800, 20)])
    assert first_feature(loaded(tmp_path, rows)) == levels
    assert first_feature(loaded(tmp_path, rows, file=FileOptions(missing="999")))[0] < 800


def test_large_numbers_keep_their_small_differences(tmp_path):
    rows = beside_noise("jd", [2460000 + n / 1000 for n in range(50)])
    dataset = loaded(tmp_path, rows)
    assert first_feature(dataset) == pytest.approx([n / 1000 for n in range(50)], abs=1e-8)
    assert dataset.encoding.fields["features"].feature_names()[0] == "jd - 2460000"


def test_a_target_such_as_a_julian_date_is_learned_and_given_in_full(fit, predicted, tmp_path):
    rows = [["x", "z", "jd"], *([x, z, round(2460000.5 + x * z / 100, 6)] for x, z in NOISE)]
    scores = fit(write_csv(tmp_path / "t.csv", rows), "--target", "jd", epochs=30)
    assert scores["baseline"]["rmse"] == pytest.approx(0.01, rel=0.4)
    assert 0 < scores["test"]["rmse"] < scores["baseline"]["rmse"] / 2
    errors = [
        float(e["prediction"]) - row[2] for e, row in zip(predicted("t.csv"), rows[1:], strict=True)
    ]
    assert np.abs(errors).mean() < 0.003


def test_partitions_are_one_table(tmp_path):
    rows = duckdb.sql(
        "SELECT i / 7 AS a, i % 5 / 3 AS y, ['N', 'S'][i % 2 + 1] site FROM range(40) t(i)"
    )
    rows.write_parquet(str(tmp_path / "set"), partition_by=["site"])
    dataset = load_dataset(data_at(tmp_path / "set", targets=("y",)))
    assert dataset.kind.name == "table"
    assert dataset.fields["features"][:, 1:].sum(axis=0).tolist() == [20, 20]


def stamps(form):
    return [(datetime(2024, 3, 25) + timedelta(hours=7 * n)).strftime(form) for n in range(60)]


@pytest.mark.parametrize(
    ("name", "times", "settings"),
    [
        ("year", range(1900, 1960), {}),
        ("year", range(1900, 1960), {"roles": {"year": "date"}}),
        ("depth", range(100, 160), {"split_by": SplitRule(method="time", columns=("depth",))}),
        ("when", stamps("%d%b%Y:%H:%M:%S"), {}),
        ("when", stamps("%Y-%m-%d_%H-%M-%S"), {}),
        ("when", stamps("%Y%m%dT%H%M%S"), {}),
        ("when", stamps("%a %b %d %H:%M:%S %Y"), {}),
        ("when", stamps("%a, %d %b %Y %H:%M:%S GMT"), {}),
        ("when", stamps("%Y/%m/%d %I:%M:%S %p GMT+1"), {}),
        ("when", [f"{month}-1-{1995 + n}" for n in range(30) for month in ("Jan", "Jul")], {}),
        ("when", [f"{2015 + n // 53}-W{n % 53 + 1:02d}" for n in range(60)], {}),
        ("unix", range(1_700_000_000, 1_700_003_600, 60), {}),
        ("when", [f"Q{n % 4 + 1} {2000 + n // 4}" for n in range(60)], {}),
    ],
)
def test_a_forecast_runs_forwards(tmp_path, name, times, settings):
    rows = [[name, "v"], *reversed([[each, n + 0.5] for n, each in enumerate(times)])]
    dataset = loaded(tmp_path, rows, task="forecast", **settings)
    window = dataset.encoding.targets.window
    assert dataset.fields["v"][:2, 0].tolist() == [window + 0.5, window + 1.5]
    source = dataset.encoding.open(tmp_path / "t.csv", to_predict=True)
    assert source.table.numbers("v").values[-1] == 59.5


@pytest.mark.parametrize(
    ("name", "values", "role"),
    [
        ("subject", "ABC", "identifier"),
        ("subj", [1, 2, 3], "identifier"),
        ("patient", ["Ann", "Bob", "Cyd"], "identifier"),
        ("MRN", range(700, 704), "identifier"),
        ("pid", range(101, 111), "identifier"),
        ("subject", ["art", "maths", "music"], "category"),
    ],
)
def test_few_subjects_still_group_the_split(tmp_path, name, values, role):
    dataset = loaded(tmp_path, beside_noise(name, list(values) * 6))
    assert dataset.columns[0].role == role
    assert dataset.encoding.targets.by == [name] * (role == "identifier")


@pytest.mark.parametrize("first_column", [0, 1])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_recording_ends_where_its_time_starts_again(tmp_path, first_column, direction):
    steps = range(20)[::direction]
    rows = [["ABCD"[n // 3], t / 50, t % 7, "xy"[n // 6]] for n in range(12) for t in steps]
    rows = [row[first_column:] for row in [["subject", "time", "ax", "label"], *rows]]
    assert (
        loaded(tmp_path, rows).fields["signal"][..., 0].tolist()
        == [[t % 7 for t in range(20)]] * 12
    )


def test_an_array_of_groups_splits_and_is_no_input(tmp_path):
    groups, signals = np.arange(40) % 10, np.random.default_rng(0).random((40, 2, 30))
    np.savez(tmp_path / "t.npz", X=signals, y=np.arange(40) // 20, groups=groups)
    dataset = load_dataset(data_at(tmp_path / "t.npz"))
    assert dataset.fields["signal"].shape == (40, 30, 2)
    assert sum(len(set(groups[part])) for part in dataset.splits) == 10
    assert says(dataset, "'groups', 'recording', since each is an identifier")


def test_postcodes_are_names_and_padded_amounts_are_numbers(tmp_path):
    codes = ["02134", "10001", "94105", "07030"] * 100
    dataset = loaded(tmp_path, beside_noise("zip", codes))
    assert dataset.encoding.inputs[0].columns[0].categories == sorted(set(codes))
    assert any("02134" in each for each in said(dataset))
    amounts = [f"{n * 7 % 900:05d}" for n in range(400)]
    assert max(first_feature(loaded(tmp_path, beside_noise("weight", amounts)))) > 800
