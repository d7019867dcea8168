"""Tables and arrays in the files of other programs: SPSS, Stata, SAS, MATLAB, HDF5 and the rest."""

import datetime
import json
import os
import random
import subprocess
import sys
import zipfile
from pathlib import Path

import duckdb
import h5py
import numpy as np
import openpyxl
import psutil
import pyreadstat
import pytest
from scipy import io, sparse

from layerloom.data.loading import load_dataset
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.kinds.table.formats import isolated
from tests.helpers import (
    answered,
    data_at,
    read_csv,
    read_table,
    run_without_layerloom,
    said,
    write_csv,
)

LABELS = {
    "soil": {1: "clay", 2: "sand", 3: "löss", 4: "other", 5: "other"},
    "age": {0: "seedling", 99: "unknown"},
    "shoots": {1: "0", 2: "1", 3: "2 or more"},
    "kind": {1: "fern", 2: "moss"},
}
RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(40, 3)).round(3), np.arange(40) % 2


def write_statistical(path, columns, **about):
    pandas = pytest.importorskip("pandas")
    kind = {".zsav": "sav", ".xpt": "xport"}.get(path.suffix, path.suffix[1:])
    about |= {"compress": True} if path.suffix == ".zsav" else {}
    getattr(pyreadstat, f"write_{kind}")(pandas.DataFrame(columns), str(path), **about)
    return path


def survey():
    random = np.random.default_rng(0)
    codes = {"soil": np.arange(60) % 5 + 1, "age": random.integers(1, 40, 60)}
    codes |= {"shoots": np.arange(60) % 3 + 1, "kind": random.integers(1, 3, 60)}
    codes["age"][:3] = 0, 99, 99
    return {name: each.tolist() for name, each in codes.items()}


def write_survey(path):
    columns, labels = survey(), dict(LABELS)
    if path.suffix != ".dta":
        about = {"missing_ranges": {"age": [{"lo": 90, "hi": 99}]}}
    else:
        columns["age"] = ["a" if each == 99 else each for each in columns["age"]]
        labels["age"], about = (
            {0: "seedling", "a": "unknown"},
            {"missing_user_values": {"age": ["a"]}},
        )
    return write_statistical(path, columns, variable_value_labels=labels, **about)


def write_matlab_hdf5(path, variables):
    """As MATLAB's -v7.3 does: a header, reversed axes, UTF-16, and references for cells."""

    def write(group, name, value):
        if isinstance(value, dict):
            made, kind = group.create_group(name), "struct"
            for pair in value.items():
                write(made, *pair)
        elif sparse.issparse(value):
            made, kind = group.create_group(name), "double"
            made.update(data=value.data, ir=value.indices, jc=value.indptr)
            made.attrs["MATLAB_sparse"] = value.shape[0]
        elif isinstance(value, str):
            units = np.frombuffer(value.encode("utf-16-le"), "<u2")[:, None]
            made, kind = group.create_dataset(name, data=units), "char"
        elif (value := np.atleast_2d(value)).dtype == object:
            cells = file.require_group("#refs#")
            refs = [write(cells, str(len(cells)), each).ref for each in value.flat]
            refs = np.array(refs, h5py.ref_dtype).reshape(value.shape).T
            made, kind = group.create_dataset(name, data=refs), "cell"
        else:
            made, kind = group.create_dataset(name, data=value.T), "double"
        made.attrs["MATLAB_class"] = np.bytes_(kind)
        return made

    with h5py.File(path, "w", userblock_size=512) as file:
        for pair in variables.items():
            write(file, *pair)
    with open(path, "r+b") as raw:
        raw.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


def write_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


def write_workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name.startswith("hidden") else "visible"
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def written(table):
    return {name: table.cells(name).written.texts() for name in table.columns}


def exported(cli, path):
    """The Python export's requirements, and its predictions."""
    cli("export", "run", "--format", "python", "--out", "export")
    run_without_layerloom("export", "predict.py", path, "--out", "../exported.csv")
    with open("export/requirements.txt") as lines:
        return {line.partition(">")[0] for line in lines}, read_csv("exported.csv")


in_matlab = pytest.mark.parametrize("save", [io.savemat, write_matlab_hdf5], ids=["v7", "v7.3"])


@pytest.mark.parametrize("suffix", [".sav", ".zsav", ".dta"])
def test_value_labels_and_declared_missing_values_are_applied_and_listed(tmp_path, suffix):
    dataset = load_dataset(
        data_at(path := write_survey(tmp_path / f"t{suffix}"), targets=("kind",))
    )
    roles = {each.name: each.role for each in dataset.columns}
    assert roles == {"soil": "category", "age": "number", "shoots": "category", "kind": "category"}
    assert dataset.schema.find("", "target").classes == ("fern", "moss")
    table = read_table(path)
    assert table.labels("soil").texts()[:5] == ["clay", "sand", "löss", "other", "other"]
    expected = [np.nan if each == 99 else each for each in survey()["age"]]
    assert table.numbers("age").values.tolist() == pytest.approx(expected, nan_ok=True)
    notes = "\n".join(said(dataset))
    assert "the codes '4', '5' have one label, 'other'" in notes
    assert "in 'age' (2 cells)" in notes and "'0 = seedling'" in notes
    as_number = load_dataset(data_at(path, targets=("shoots",), task="regress"))
    assert as_number.fields["shoots"].ravel().tolist() == survey()["shoots"]


def test_a_model_of_a_labelled_file_predicts_the_same_from_labels_and_from_codes(
    cli, fit, predicted, tmp_path
):
    fit(path := write_survey(tmp_path / "t.sav"), "--target", "kind", epochs=2)
    expected, codes = predicted(path), survey()
    labels = {n: [LABELS[n].get(code, code) for code in each] for n, each in codes.items()}
    codes["age"][2] = 95  # within the declared range, though training never had it
    for columns in (labels, codes):
        rows = [list(columns), *zip(*columns.values(), strict=True)]
        assert predicted(write_csv(tmp_path / "t.csv", rows)) == expected
    assert predicted(write_statistical(tmp_path / "bare.dta", codes)) == expected
    # The 1 could be a label or a code.
    write_csv(tmp_path / "one.csv", [list(labels), [each[1] for each in labels.values()]])
    outcome = cli("predict", "run", "one.csv", "--out", "out.csv")
    assert "also the code for '0'" in outcome.out + outcome.err
    assert float(read_csv("out.csv")[0]["p_fern"]) == pytest.approx(float(expected[1]["p_fern"]))
    requirements, answers = exported(cli, tmp_path / "t.csv")
    assert answers == expected and not requirements & {"scipy", "h5py", "duckdb", "pandas"}
    run_without_layerloom("export", "predict.py", path, "--out", "../again.csv")
    assert read_csv("again.csv") == expected and "pyreadstat" in requirements


def test_codes_are_known_in_a_file_that_stores_them_as_numbers(tmp_path):
    path = write_survey(tmp_path / "t.sav")
    dataset, codes = load_dataset(data_at(path, targets=("kind",))), survey()
    rows = [dict(zip(codes, row, strict=True)) for row in zip(*codes.values(), strict=True)]
    (other := tmp_path / "t.json").write_text(json.dumps(rows))
    replayed = load_dataset(data_at(other), dataset.encoding)
    assert all(np.array_equal(replayed.fields[n], each) for n, each in dataset.fields.items())


def test_labels_hold_across_the_files_of_a_folder(tmp_path):
    for part in ("train", "test"):
        write_survey(tmp_path / f"{part}.sav")
    dataset = load_dataset(data_at(tmp_path, targets=("kind",)))
    assert dataset.encoding.reading.columns["soil"].value_labels["3"] == "löss"
    assert dataset.encoding.reading.columns["age"].role == "number"


def test_sas_takes_its_labels_from_the_catalog_beside_it(tmp_path):
    """The two files were written with ReadStat's C interface, as pyreadstat cannot."""
    with zipfile.ZipFile(Path(__file__).with_name("sas_with_catalog.zip")) as archive:
        archive.extractall(tmp_path)
    dataset = load_dataset(data_at(tmp_path / "plants.sas7bdat", targets=("kind",)))
    assert dataset.first_rows[:2] == [
        ["clay", "fern", "2020-03-26", "0"],
        ["sand", "moss", "2020-03-27", ""],
    ]
    assert [each.name for each in dataset.files] == ["formats.sas7bcat", "plants.sas7bdat"]


@pytest.mark.parametrize("name", ["t.dta", "t.xpt"])
def test_a_file_without_its_end_is_refused(tmp_path, name):
    (path := tmp_path / name).write_bytes(whole_file(path)[:-150])
    with pytest.raises(UserError, match="its end is missing"):
        read_table(path)


SPSS_DAY = (datetime.date(2021, 3, 4) - datetime.date(1582, 10, 14)).days * 86400
DAY = (datetime.date(2021, 3, 4) - datetime.date(1960, 1, 1)).days


@pytest.mark.parametrize(
    "suffix, display, number, text",
    [
        (".sav", "EDATE10", SPSS_DAY, "2021-03-04"),
        (".sav", "DATETIME20", SPSS_DAY + 3661, "2021-03-04 01:01:01"),
        (".sav", "TIME8", 26 * 3600, "1 day, 2:00:00"),
        (".por", "ADATE10", SPSS_DAY, "2021-03-04"),
        (".dta", "%tdDD/NN/CCYY", DAY, "2021-03-04"),
        (".dta", "%tc", DAY * 86400e3 + 1500, "2021-03-04 00:00:01.500"),
        (".dta", "%tcHH:MM", DAY * 86400e3 + 60e3, "0:01:00"),
        (".dta", "%tq", 61 * 4 + 1, "2021-04-01"),
        (".dta", "%tw", 61 * 52 + 1, "2021-01-08"),
        (".dta", "%tm", -1, "1959-12-01"),
        (".xpt", "DATE9.", DAY, "2021-03-04"),
        (".xpt", "DATETIME20.", DAY * 86400 + 60, "2021-03-04 00:01:00"),
        (".xpt", "DOLLAR8.", 12.5, "12.5"),
    ],
)
def test_dates_and_times_follow_their_display_format(tmp_path, suffix, display, number, text):
    columns = {"AT": [number, np.nan], "NAME": ["a", "b"]}
    path = write_statistical(tmp_path / f"t{suffix}", columns, variable_format={"AT": display})
    assert written(read_table(path)) == {"AT": [text, ""], "NAME": ["a", "b"]}


@in_matlab
def test_matlab_structs_cells_and_sparse_matrices_make_a_table(tmp_path, save):
    names = np.array([["fern", "löss"][each] for each in Y], object)[:, None]
    data = {"X": sparse.csc_matrix(X * (X > 0)), "depth": np.arange(40.0)[None], "y": names}
    save(path := tmp_path / "t.mat", {"data": data, "rate": 250.0, "z": np.ones(5)})
    table = read_table(path)
    assert table.columns == ["column 1", "column 2", "column 3", "depth", "y"]
    assert table.numbers("column 2").values.tolist() == (X * (X > 0))[:, 1].tolist()
    assert table.numbers("depth").values.tolist() == list(range(40))
    assert table.labels("y").texts() == names.ravel().tolist()
    assert "'rate', 'z'" in table.notes[-1]


@in_matlab
def test_matlab_keeps_samples_along_the_last_axis(tmp_path, save):
    pixels = RANDOM.integers(0, 255, (9, 8, 3, 40), np.uint8)
    parts = {
        "XTrain": pixels[..., :30],
        "YTrain": Y[:30],
        "XTest": pixels[..., 30:],
        "YTest": Y[30:],
    }
    save(tmp_path / "images.mat", parts)
    dataset = load_dataset(data_at(tmp_path / "images.mat"))
    assert np.array_equal(dataset.fields["image"], pixels.transpose(3, 2, 0, 1))
    assert dataset.splits.test.tolist() == list(range(30, 40))
    save(tmp_path / "table.mat", {"inputs": X.T, "targets": np.eye(2)[Y].T})
    table = read_table(tmp_path / "table.mat")
    assert table.numbers("column 3").values.tolist() == X[:, 2].tolist()
    assert table.numbers("targets").values.tolist() == Y.tolist()


@in_matlab
def test_a_cell_for_each_trial_gives_recordings(tmp_path, save):
    trials, cells = RANDOM.normal(size=(40, 2, 50)), np.empty((40, 1), object)
    cells[:, 0] = list(trials)
    save(path := tmp_path / "t.mat", {"trials": cells, "y": Y})
    assert load_dataset(data_at(path)).kind.name == "recordings"
    assert read_table(path).numbers("channel 2").values.tolist() == trials[:, 1].ravel().tolist()


def test_whether_rows_or_columns_are_samples_is_asked(tmp_path):
    io.savemat(path := tmp_path / "t.mat", {"fea": X.T, "gnd": Y})
    (question,) = (each for each in read_table(path).notes if "each column" in each)
    dataset = load_dataset(answered(data_at(path, targets=("gnd",)), question, "column"))
    assert dataset.fields["gnd"].tolist() == Y.tolist()


def test_a_folder_with_a_matlab_file_for_each_recording(tmp_path):
    trials = RANDOM.normal(size=(12, 2, 50))
    for number, trial in enumerate(trials):
        (folder := tmp_path / ("rest", "walk")[number // 6]).mkdir(exist_ok=True)
        io.savemat(folder / f"{number:02}.mat", {"signal": trial, "rate": 50})
    assert load_dataset(data_at(tmp_path)).kind.name == "recordings"
    found = read_table(tmp_path).numbers("channel 2").values
    assert found.tolist() == trials[:, 1].ravel().tolist()


def test_a_graph_in_matlab_counts_from_one(tmp_path):
    edges = np.array([np.arange(38), np.arange(1, 39)])
    io.savemat(tmp_path / "g.mat", {"x": X, "y": Y, "edge_index": edges + 1.0, "about": "ring"})
    np.savez(tmp_path / "g.npz", x=X, y=Y, edge_index=edges)
    ours, reference = (load_dataset(data_at(tmp_path / name)) for name in ("g.mat", "g.npz"))
    assert all(np.array_equal(ours.fields[n], each) for n, each in reference.fields.items())
    assert any("'about'" in each for each in ours.notes)


@pytest.mark.parametrize(
    "name, save, needs",
    [
        ("t.mat", io.savemat, {"scipy"}),
        ("t.mat", write_matlab_hdf5, {"h5py"}),
        ("t.h5", write_hdf5, {"h5py"}),
        ("t.npz", lambda path, arrays: np.savez(path, **arrays), set()),
    ],
)
def test_the_array_of_samples_is_asked_for_and_replayed(
    cli, fit, predicted, tmp_path, name, save, needs
):
    save(
        path := tmp_path / name, {"raw": RANDOM.normal(size=(55, 4)), "clean": X, "weight": Y * 2.5}
    )
    question = next(e for e in load_dataset(data_at(path)).questions if "Which array" in e)
    assert [each.options[1] for each in question.answers] == ["file.array=raw", "file.array=clean"]
    assert not any(
        "array" in e for e in load_dataset(answered(data_at(path), question, "clean")).questions
    )
    fit(path, "--set", "file.array=clean", "--target", "weight", epochs=1)
    expected = predicted(path)
    requirements, answers = exported(cli, path)
    assert len(expected) == 40 and answers == expected
    assert requirements & {"scipy", "h5py", "pyreadstat", "duckdb"} == needs
    save(one := tmp_path / f"one{path.suffix}", {"clean": X[:1], "raw": np.ones((55, 4))})
    (row,) = predicted(one)
    assert float(row["p_0"]) == pytest.approx(float(expected[0]["p_0"]), abs=1e-5)


def test_hdf5_groups_compounds_strings_and_enumerations(tmp_path):
    colour = h5py.enum_dtype({"red": 1, "blue": 7}, "i1")
    rows = np.array(
        [(1.5, b"a", 7), (2.5, "é".encode(), 1)], [("mass", ">f8"), ("tag", "S2"), ("hue", colour)]
    )
    with h5py.File(path := tmp_path / "t.h5", "w") as file:
        file.update({"run/rows": rows, "run/note": ["x y", "ü"], "wet": [True, False], "rate": 5})
        file["run/up"] = file["run"]
    table = read_table(path)
    assert written(table) == {
        "mass": ["1.5", "2.5"],
        "tag": ["a", "é"],
        "hue": ["blue", "red"],
        "note": ["x y", "ü"],
        "wet": ["1", "0"],
    }
    assert "'rate'" in "".join(table.notes) and "'up'" in "".join(table.notes)


def test_hdf5_leads_nowhere_outside_its_file(tmp_path):
    write_hdf5(other := tmp_path / "other.h5", {"v": np.arange(40.0)})
    (tmp_path / "raw").write_bytes(bytes(40))
    layout = h5py.VirtualLayout((40,), "f8")
    layout[:] = h5py.VirtualSource(other, "v", (40,))
    with h5py.File(path := tmp_path / "t.h5", "w") as file:
        file.update(X=X, linked=h5py.ExternalLink(other, "v"), soft=h5py.SoftLink("/linked"))
        file.create_virtual_dataset("virtual", layout)
        file.create_dataset("outside", (40,), "u1", external=[(tmp_path / "raw", 0, 40)])
        file.create_dataset("vast", (10**6, 10**6), "f8", chunks=True)
    table = read_table(path)
    assert table.columns == ["column 1", "column 2", "column 3"]
    assert all(
        repr(n) in "".join(table.notes) for n in ("linked", "soft", "virtual", "outside", "vast")
    )
    with h5py.File(path, "a") as file:
        file.create_group("frame").attrs["pandas_type"] = "frame"
    with pytest.raises(UserError, match="pandas"):
        read_table(path)


def test_a_saved_model_beside_the_data_is_not_the_data(plants_csv, pictures):
    for folder, kind in ((pictures, "image"), (plants_csv.parent / "table", "table")):
        folder.mkdir(exist_ok=True)
        write_hdf5(folder / "model.h5", {"kernel": np.ones((3, 3, 8, 8))})
        if kind == "table":
            plants_csv.rename(folder / "plants.csv")
        dataset = load_dataset(data_at(folder))
        assert dataset.kind.name == kind and not dataset.encoding.reading.axes


def test_a_file_of_arrays_for_each_part(tmp_path):
    for part, rows in (("train", slice(30)), ("test", slice(30, 40))):
        write_hdf5(
            tmp_path / f"{part}.h5",
            {"x": np.ones((40, 8, 8))[rows] * X[rows, :1, None], "y": Y[rows]},
        )
    dataset = load_dataset(data_at(tmp_path))
    assert dataset.kind.name == "image" and dataset.splits.test.tolist() == list(range(30, 40))


def test_arff_with_strings_and_accents_trains_and_exports(cli, fit, predicted, tmp_path):
    head = "@attribute größe real\n@attribute note string\n@attribute class {é,b}\n@data\n"
    rows = (f'{x:.3f},"it\'s, {"ab"[n % 3 > 0]}",{"éb"[n % 2]}\n' for n, x in enumerate(X[:, 0]))
    (path := tmp_path / "t.arff").write_text(head + "".join(rows), encoding="utf-8")
    assert read_table(path).labels("note").values == ["it's, a", "it's, b"]
    fit(path, epochs=1)
    requirements, answers = exported(cli, path)
    assert answers == predicted(path) and "p_é" in answers[0] and "scipy" not in requirements


def test_parquet_times_do_not_follow_the_computers_zone(tmp_path):
    query = "SELECT TIMESTAMPTZ '2021-03-04 23:30:00+00' AS at_, TIMESTAMP '2021-03-04 23:30' AS b"
    duckdb.sql(query).write_parquet(str(path := tmp_path / "t.parquet"))
    script = (
        "import pathlib, sys; from layerloom.runtime.kinds.table import reader; "
        "table = reader.TableReader(reader.Reading()).read(pathlib.Path(sys.argv[1])); "
        "print(*(table.dates(name)[0] for name in table.columns))"
    )
    command, zone = [sys.executable, "-c", script, path], os.environ | {"TZ": "Asia/Tokyo"}
    shown = subprocess.run(command, env=zone, capture_output=True, text=True, check=True).stdout
    moment = datetime.datetime(2021, 3, 4, 23, 30, tzinfo=datetime.UTC).timestamp()
    assert shown.split() == [str(moment)] * 2


def test_a_hidden_sheet_is_read_only_by_its_name(tmp_path):
    small, large = [["a", "b"], [1, 2], [3, 4]], [["a", "c"], *([n, n] for n in range(30))]
    path = write_workbook(tmp_path / "t.xlsx", hidden=large, shown=small)
    assert read_table(path).count == read_table(path, sheet="1").count == 2
    assert "'hidden'" in read_table(path).notes[-1]
    assert read_table(path, sheet="hidden").count == 30
    with pytest.raises(UserError, match="but for the hidden 'hidden'"):
        read_table(write_workbook(path, hidden=large, shown=[]))


def test_a_sheets_percentages_dates_and_booleans(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["share", "day", "moment", "clock", "span", "wet"])
    for n in range(1, 30):
        moment = datetime.datetime(2021, 3, n, 13, n)
        span = datetime.timedelta(hours=20 + n)
        book.active.append([n / 100, moment.date(), moment, moment.time(), span, n % 2 == 0])
        book.active.cell(n + 1, 1).number_format = "0%"
    book.save(path := tmp_path / "t.xlsx")
    table, day = read_table(path), datetime.datetime(2021, 3, 29, tzinfo=datetime.UTC).timestamp()
    last = [table.numbers(name).values[-1] for name in ("share", "clock", "span")]
    assert last == [0.29, clock := 13 * 3600 + 29 * 60, 49 * 3600]
    assert [table.dates(name)[-1] for name in ("day", "moment")] == [day, day + clock]
    assert table.labels("wet").values == ["False", "True"]


def test_json_with_nested_and_missing_keys(fit, predicted, tmp_path):
    tags = ["red", "tall", "wet", "old"]
    records = [
        {
            "leaf": {"size": {"cm": x}},
            "at": [y, z],
            "tags": [t for i, t in enumerate(tags) if n >> i & 1],
            "label": n % 2,
        }
        for n, (x, y, z) in enumerate(X.tolist())
    ]
    del records[0]["leaf"], records[0]["at"]
    (path := tmp_path / "t.json").write_text(json.dumps(records))
    table = read_table(path)
    assert sorted(table.columns) == ["at 1", "at 2", "label", "leaf.size.cm", "tags"]
    assert table.numbers("at 2").values[1:].tolist() == X[1:, 2].tolist()
    features = load_dataset(data_at(path)).encoding.inputs[0].feature_names()
    assert [each for each in features if "tags" in each] == [f"tags={t}" for t in sorted(tags)]
    fit(path, epochs=1)
    expected = float(predicted(path)[0]["p_0"])
    path.write_text(json.dumps(records[:1]))
    assert float(predicted(path)[0]["p_0"]) == pytest.approx(expected, abs=1e-5)


def whole_file(path):
    """A small one of the kind that the name says."""
    cells = {"s": {"X": X, "y": np.array(["a", "b"] * 20, object)}, "m": sparse.csc_matrix(X)}
    if path.suffix in (".sav", ".zsav", ".dta"):
        write_survey(path)
    elif path.suffix in (".por", ".xpt"):
        write_statistical(path, survey())
    elif path.suffix == ".mat":
        (write_matlab_hdf5 if path.stem == "new" else io.savemat)(path, cells)
    elif path.suffix == ".h5":
        write_hdf5(path, {"g/X": X, "y": ["a", "b"] * 20})
    elif path.suffix == ".npz":
        np.savez(path, X=X, y=Y)
    elif path.suffix == ".xlsx":
        write_workbook(path, sheet=[["a", "b", "c"], *X.tolist()])
    elif path.suffix == ".parquet":
        duckdb.sql("SELECT range a, 'x' || a b FROM range(40)").write_parquet(str(path))
    elif path.suffix == ".json":
        path.write_text(json.dumps([{"a": {"b": x}, "v": [y, z]} for x, y, z in X.tolist()]))
    else:
        path.write_text("@attribute a real\n@attribute 'b c' string\n@data\n" + "1.5,'x y'\n" * 9)
    return path.read_bytes()


def mangled(whole, chance):
    if chance.random() < 0.25:
        return whole[: chance.randrange(len(whole))]
    content = bytearray(whole)
    for _ in range(chance.choice((1, 3, 10))):
        content[chance.randrange(len(content))] = chance.choice(
            (0, 127, 255, chance.randrange(256))
        )
    return bytes(content)


NAMES = "t.sav t.zsav t.por t.dta t.xpt t.mat new.mat t.h5 t.npz t.xlsx t.parquet t.json t.arff"


@pytest.mark.timeout(120)
@pytest.mark.parametrize("name", NAMES.split())
def test_a_mangled_file_is_read_or_refused(tmp_path, monkeypatch, name):
    monkeypatch.setattr(isolated, "_LEAST_SECONDS", 15)
    whole, chance, refusals = whole_file(path := tmp_path / name), random.Random(0), []
    assert read_table(path).count >= 9
    before = psutil.Process().memory_info().rss
    for _ in range(30):
        path.write_bytes(mangled(whole, chance))
        try:
            read_table(path)
        except UserError as error:
            refusals.append(str(error))
        assert psutil.Process().memory_info().rss < before + 500e6
    assert refusals and all(name in each for each in refusals)


def test_a_library_that_crashes_takes_only_its_own_process_along(tmp_path):
    io.savemat(path := tmp_path / "t.mat", {"X": X})
    content = bytearray(whole := path.read_bytes())
    content[176] = 255  # The type of X's numbers, which SciPy looks up unchecked.
    path.write_bytes(content)
    with pytest.raises(UserError, match="damaged"):
        read_table(path)
    path.write_bytes(whole)
    assert read_table(path).count == 40
