"""What must hold for any data, tried on seeded random data of every kind and layout."""

import csv
import io
import random
import shutil
import tracemalloc
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from layerloom.data.dataset import pinned
from layerloom.data.loading import load_dataset
from layerloom.runs.fingerprint import fingerprint
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.kinds.table import reader
from layerloom.runtime.kinds.table.reader import TableReader
from layerloom.runtime.model.batching import encode_fields
from layerloom.runtime.model.encoding import Encoding
from layerloom.runtime.model.reading import Reading, Syntax
from tests.helpers import data_at, read_csv, read_table, said, write_csv

AWKWARD = ["Average", "Total", "Mean", "n", "None", "New York", "a: b", "#1", "x;y", 'a"b', "Käse"]
AWKWARD += ["=1+1", "AaBb", "aaBB", "Max", "(none)", "Male", "MALE", "071", "0071", "two\nlines"]
WORDS = ["the", "a", "mean", "total", "cat", "dog", "ran", "sat", "on", "note:", "over,", "again"]
SPELLINGS = {
    "plain": lambda r: round(r.gauss(0, 1), 2),
    "comma": lambda r: f"{r.uniform(0, 3):.3f}".replace(".", ","),
    "grouped": lambda r: f"{r.randrange(500, 2_000_000):,}",
    "money": lambda r: f"${r.uniform(1, 900):.2f}",
    "coded": lambda r: -9999 if r.random() < 0.1 else r.randrange(100),
    "patchy": lambda r: r.choice(["", "ND", "NA"]) if r.random() < 0.1 else r.randrange(999) / 8,
    "lap": lambda r: r.choice(["{}:{:02}", "1:{:02}:{:02}"]).format(
        r.randrange(60), r.randrange(60)
    ),
    "day": lambda r: f"{r.randrange(1, 29)}/{r.randrange(1, 13)}/{r.randrange(40, 80)}",
    "kind": lambda r: r.choice(AWKWARD),
    "town": lambda r: f"town {chr(97 + r.randrange(26))}{chr(97 + r.randrange(3))}",
    "ticks": lambda r: ";".join(r.sample("abcde", r.randrange(1, 4))),
    "remark": lambda r: " ".join(r.choices(WORDS, k=r.randrange(5, 12))),
}


def random_table(seed):
    chance = random.Random(seed)
    names = chance.sample(list(SPELLINGS), chance.randrange(2, 6))
    labels = chance.sample(AWKWARD, 4)
    rows = [[*(SPELLINGS[n](chance) for n in names), chance.choice(labels)] for _ in range(150)]
    return [*names, "label"], rows, chance.choice(",;\t")


@pytest.mark.parametrize("seed", range(40))
def test_a_row_means_the_same_alone_in_its_file_and_shuffled(tmp_path, seed):
    header, rows, delimiter = random_table(seed)
    dataset = load_dataset(
        data_at(write_csv(tmp_path / "t.csv", [header, *rows], delimiter=delimiter))
    )
    encoding = Encoding.from_json(dataset.encoding.to_json())
    inputs = list(encoding.fields)[: encoding.input_count]
    order = np.random.default_rng(seed).permutation(len(rows))
    for chosen in (order, *order[:24].reshape(-1, 3), *order[:12, None]):
        part = [row[:-1] for row in (header, *(rows[each] for each in chosen))]
        source = encoding.open(
            write_csv(tmp_path / "new.csv", part, delimiter=delimiter), to_predict=True
        )
        for name, values in encode_fields(encoding, source, inputs).items():
            np.testing.assert_array_equal(values, dataset.fields[name][chosen])


@pytest.mark.parametrize("seed", range(40))
def test_all_is_used_or_listed_and_read_the_same_again(tmp_path, seed):
    header, rows, delimiter = random_table(seed)
    rows[seed][-1] = ""
    ending = [[], ["Source: our lab"]] if seed % 2 else []
    settings = data_at(write_csv(tmp_path / "t.csv", [header, *rows, *ending], delimiter=delimiter))
    dataset = load_dataset(settings)
    told = " ".join(said(dataset))
    assert sorted({*np.concatenate(dataset.splits), seed}) == list(range(150))
    assert f"without a target: row {seed + 1}." in told
    assert all(
        each.is_input or each.is_target or repr(each.name) in told for each in dataset.columns
    )
    classes, codes = dataset.schema.fields[-1].classes, dataset.fields["label"]
    for label, code in zip((" ".join(row[-1].split()) for row in rows), codes, strict=True):
        assert not label or classes[code] == label or f"{classes[code]!r} = {label!r}" in told
    replayed = load_dataset(settings.replace(task="classify"), dataset.encoding)
    assert (
        fingerprint(replayed)
        == fingerprint(load_dataset(pinned(settings, dataset)))
        == fingerprint(dataset)
    )


def as_rows(folder, samples, labels, make):
    rows = [
        [f"s{n}", *row, labels[n]] for n in samples for row in make(np.random.default_rng(n), n)
    ]
    names = [f"v{n}" for n in range(len(rows[0]) - 2)]
    return write_csv(folder / "t.csv", [["id", *names, "label"], *rows])


def copied_rows(folder, samples, labels):
    rows = [[*np.random.default_rng(n).normal(size=8).round(3), labels[n]] for n in samples]
    return write_csv(folder / "t.csv", [[*"abcdefgh", "label"], *rows * (5 if samples[9:] else 1)])


def texts(folder, samples, labels):
    return as_rows(folder, samples, labels, lambda r, n: [[" ".join(r.choice(WORDS, 9))]])


def row_series(folder, samples, labels):
    return as_rows(folder, samples, labels, lambda r, n: [r.normal(size=40).cumsum().round(2)])


def walk(n):
    return np.random.default_rng(n).normal(size=(20 + n % 13, 2)).cumsum(axis=0).round(2)


def long_table(folder, samples, labels):
    rows = [[f"s{n}", t, *row, labels[n]] for n in samples for t, row in enumerate(walk(n))]
    return write_csv(folder / "t.csv", [["recording", "time", "a", "b", "label"], *rows])


def in_class_folders(suffix, write):
    def make(folder, samples, labels):
        for n in samples:
            (folder / labels[n]).mkdir(exist_ok=True)
            write(folder / labels[n] / f"s{n}.{suffix}", n)
        return folder

    return make


def picture(path, n):
    Image.fromarray(np.random.default_rng(n).integers(256, size=(8, 8), dtype=np.uint8)).save(path)


def label_sheet(folder, samples, labels):
    for n in samples:
        picture(folder / f"s{n}.png", n)
    return write_csv(
        folder / "t.csv", [["file", "label"], *([f"s{n}.png", labels[n]] for n in samples)]
    )


def graphs(folder, samples, labels):
    nodes = [[f"{n}-{k}", f"s{n}", *row] for n in samples for k, row in enumerate(walk(n)[:4])]
    edges = [[f"{n}-{k}", f"{n}-{k + 1}"] for n in samples for k in range(3)]
    write_csv(folder / "nodes.csv", [["id", "graph", "a", "b"], *nodes])
    write_csv(folder / "edges.csv", [["source", "target"], *edges])
    write_csv(folder / "graphs.csv", [["id", "label"], *([f"s{n}", labels[n]] for n in samples)])
    return folder


LAYOUTS = {
    "rows": lambda *given: as_rows(*given, lambda r, n: [r.normal(size=4).round(3)]),
    "copied rows": copied_rows,
    "texts": texts,
    "documents": in_class_folders(
        "txt", lambda path, n: path.write_text(" ".join(np.random.default_rng(n).choice(WORDS, 9)))
    ),
    "series in rows": row_series,
    "long table": long_table,
    "a file each": in_class_folders("csv", lambda path, n: write_csv(path, [["a", "b"], *walk(n)])),
    "class folders": in_class_folders("png", picture),
    "label sheet": label_sheet,
    "graphs": graphs,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_noise_scores_at_chance_and_each_sample_has_one_answer_of_its_own(
    cli, fit, tmp_path, layout
):
    labels = np.random.default_rng(1).choice(["yes", "no"], 200).tolist()

    def written(name, samples):
        (folder := tmp_path / name).mkdir()
        return LAYOUTS[layout](folder, samples, labels)

    def answers(samples):
        cli("predict", "run", written("new", samples), "--out", "out.csv", "--force")
        shutil.rmtree(tmp_path / "new")
        rows = read_csv("out.csv")
        names = [
            Path(row.get("file") or row.get("id") or f"s{n}").stem
            for n, row in zip(samples, rows, strict=True)
        ]
        return {name: float(row["p_yes"]) for name, row in zip(names, rows, strict=True)}

    shares = ["--set", "split.test=0.45"]
    assert fit(written("all", list(range(200))), *shares, epochs=12)["test"]["accuracy"] < 0.66
    few = [5, 3, 8, 0, 7, 2]
    together = answers(few)
    assert together.keys() == {f"s{n}" for n in few}
    assert answers(few[::-1]) == pytest.approx(together, abs=1e-5)
    assert answers([8]) == pytest.approx({"s8": together["s8"]}, abs=1e-5)


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("seed", range(25))
def test_valid_files_are_read_as_pythons_csv_reads_them(tmp_path, monkeypatch, seed, large):
    monkeypatch.setattr(reader, "LARGE", 0 if large else reader.LARGE)
    chance, pieces = (
        random.Random(seed),
        ["a", "b c", ",", ";", "\t", "|", '"', '""', "\n", "'", "é", "\\"],
    )
    names = [f"name{n}" for n in range(chance.randrange(2, 6))]
    rows = [
        [f"w{''.join(chance.choices(pieces, k=chance.randrange(5)))}" for _ in names]
        for _ in range(30)
    ]
    dialect = {
        "delimiter": chance.choice(",;\t|"),
        "quoting": chance.choice([0, 1]),
        "lineterminator": chance.choice(["\n", "\r\n"]),
    }
    path = write_csv(tmp_path / "t.csv", [names, *rows], **dialect)
    expected = list(csv.reader(io.StringIO(path.read_text(encoding="utf-8")), **dialect))[1:]
    stored = Reading(columns=dict.fromkeys(names, Syntax("text")))
    for table in (read_table(path), TableReader(stored).read(path)):
        found = zip(*(table.cells(name).written.texts() for name in names), strict=True)
        assert list(map(list, found)) == [
            [" ".join(cell.split()) for cell in row] for row in expected
        ]


def mangled(content, chance):
    content = bytearray(content)
    for _ in range(chance.choice([1, 3, 30])):
        start = chance.randrange(len(content) + 1)
        piece = chance.choice(
            [
                b"",
                b'"',
                b"\n",
                b",",
                b";",
                b"\t",
                b"\0",
                b"\xff",
                b"1e999",
                b"9" * 400,
                b" ",
                b"\r",
                b"Total",
                b"-",
            ]
        )
        content[start : start + chance.choice([0, 1, 20, 2000])] = piece * chance.choice(
            [1, 1, 2, 300]
        )
    return bytes(content)


def fuzz(folder, seeds):
    """Anything but a UserError fails. Gives how many of the files were still read."""
    read = 0
    for seed in seeds:
        header, rows, delimiter = random_table(seed)
        path = write_csv(folder / "t.csv", [header, *rows[: 3 + seed % 40]], delimiter=delimiter)
        encoding = None
        with suppress(UserError):
            encoding = load_dataset(data_at(path)).encoding
        path.write_bytes(mangled(path.read_bytes(), random.Random(seed)))
        with suppress(UserError):
            load_dataset(data_at(path))
            read += 1
        with suppress(UserError):
            if encoding:
                encode_fields(
                    encoding, encoding.open(path, to_predict=True), list(encoding.fields)[:-1]
                )
    return read


@pytest.mark.timeout(120)
def test_mangled_tables_are_read_or_refused(tmp_path):
    tracemalloc.start()
    try:
        assert fuzz(tmp_path, range(40)) > 5
        assert tracemalloc.get_traced_memory()[1] < 200_000_000
    finally:
        tracemalloc.stop()
