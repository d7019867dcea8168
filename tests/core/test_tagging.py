"""A tag for each word."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from layerloom.data.loading import load_dataset
from layerloom.figures.pages import to_html
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.kinds.tagging.conll import read_conll
from layerloom.scoring.kinds.tags import Scheme, Tagged
from tests.helpers import data_at, read_csv


def sentences(count, seed=0):
    """People are two made-up words after "met", and places one after "in"."""
    random = np.random.default_rng(seed)

    def name():
        return "".join(random.choice(list("abdefgh"), 5)).title()

    def clause():
        return [
            [("we", "O"), ("met", "O"), (name(), "B-person"), (name(), "I-person")],
            [("in", "O"), (name(), "B-place")],
            [("#", "O"), ("NA", "O"), ("good", "O")],
        ][random.integers(3)]

    return [[w for _ in range(random.integers(1, 4)) for w in clause()] for _ in range(count)]


def write_conll(path, tagged, line="{1}\t{2}", before=""):
    blocks = (
        before + "".join(line.format(n, *word) + "\n" for n, word in enumerate(each, 1))
        for each in tagged
    )
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_text("\n".join(blocks), encoding="utf-8")
    return path


def entities(tagged):
    """By a pattern over each sentence's letters, as a reference."""
    found = set()
    for number, tags in enumerate(tagged):
        for kind in {each[2:] for each in tags} - {""}:
            letters = "".join(each[0] if each[2:] == kind else "O" for each in tags)
            found |= {(number, kind, each.span()) for each in re.finditer("[BI]I*E?|[SE]", letters)}
    return found


def f1_of(true, chosen):
    true, chosen = entities(true), entities(chosen)
    return 2 * len(true & chosen) / (len(true) + len(chosen))


def test_entities_count_only_as_wholes():
    tags, random = ["O", *(f"{a}-{b}" for a in "BIES" for b in "xy")], np.random.default_rng(0)
    truth = random.integers(-2, len(tags), (200, 12)).clip(-1)
    chosen = np.where(
        random.random(truth.shape) < 0.7, truth.clip(0), random.integers(9, size=truth.shape)
    )
    named = (
        [[tags[n] for n in row[true >= 0]] for row, true in zip(e, truth, strict=True)]
        for e in (truth, chosen)
    )
    wanted = {"f1": f1_of(*named), "accuracy": np.mean((truth == chosen)[truth >= 0])}
    assert Tagged(truth, chosen, Scheme(tags)).scores() == pytest.approx(wanted)
    assert list(Tagged(truth.clip(max=1), chosen % 2, Scheme(["NOUN", "X"])).scores()) == [
        "accuracy"
    ]


@pytest.mark.parametrize("is_pretrained", [False, True])
def test_each_word_gets_the_tag_that_was_scored(cli, fit, predicted, request, is_pretrained):
    test = sentences(40, seed=1)
    test[0] = [("in", "O"), ("Far", "B-place")] * 40  # longer than the network takes
    write_conll("data/my-train.conll", sentences(150))
    write_conll("data/test.annotated", test)
    encoder = request.getfixturevalue("small_bert") if is_pretrained else "none"
    options = "--set", f"text.encoder={encoder}", "--set", "text.length=18", "--set", "copies=apart"
    scores = fit("data", *options, epochs=4)["test"]
    rows = predicted("data/test.annotated")
    assert [row["word"] for row in rows] == [word for each in test for word, _ in each]
    chosen = [[r["prediction"] for r in rows if r["sentence"] == f"{n + 1}"] for n in range(40)]
    true = [[tag for _, tag in each] for each in test]
    assert scores["accuracy"] == pytest.approx(
        np.mean(np.concatenate(true) == np.concatenate(chosen))
    )
    assert scores["f1"] > 0.7 and (
        is_pretrained or scores["f1"] == pytest.approx(f1_of(true, chosen))
    )

    Path("new.txt").write_text(
        f"{' '.join(w for w, _ in test[1])}\n\nwe met \u200b Dr. No!", "utf-8"
    )
    plain = predicted("new.txt")
    assert [row["prediction"] for row in plain if row["sentence"] == "1"] == chosen[1]
    assert [row["word"] for row in plain[-4:]] == ["Dr", ".", "No", "!"]
    if is_pretrained:
        cli("export", "run", "--format", "python", "--out", "code")
        script = [sys.executable, "code/predict.py", "new.txt", "--out", "code.csv"]
        subprocess.run(script, check=True)
        assert read_csv("code.csv") == plain


def test_tags_that_are_noise_are_not_learned(fit):
    random = np.random.default_rng(0)
    tagged = [[(w, random.choice(list("ABCD"))) for w, _ in each] for each in sentences(200)]
    scores = fit(write_conll("d.conll", tagged), "--set", "text.encoder=none", epochs=4)
    assert scores["test"]["accuracy"] < 0.37


@pytest.mark.parametrize(
    ("name", "line", "before", "target"),
    [
        ("d.txt", "{1} NN x {2}", "-DOCSTART- -X- -X- O\n\n", ()),
        ("d.txt", "{1} {2} x", "", ("2",)),
        ("d.iob2", "{0}\t{1}\t{2}", "# a remark\n", ()),
        ("d.conllu", "{0}\t{1}\t_\t{2}" + "\t_" * 6, "# text = a\n1-2\tau" + "\t_" * 8 + "\n", ()),
    ],
)
def test_other_layouts_give_the_same_data(tmp_path, name, line, before, target):
    plain = load_dataset(data_at(write_conll(tmp_path / "plain.conll", sentences(40))))
    path = write_conll(tmp_path / name, sentences(40), line, before)
    path.write_text(path.read_text(encoding="utf-8"), encoding="utf-8-sig", newline="\r\n")
    other = load_dataset(data_at(path, task="tag", targets=target))
    assert all(map(np.array_equal, plain.fields.values(), other.fields.values()))
    assert other.first_rows[0][0] == " ".join(word for word, _ in sentences(40)[0])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is empty"),
        ("a\nb\n\nc\n", "has no tags"),
        ("a\tO\nb\n\nc\tX\n", "Line 2 has 1 column"),
        ("a\tO\n\nb\tO\n", "needs from 2"),
    ],
)
def test_a_file_that_will_not_do_is_explained(tmp_path, text, words):
    (tmp_path / "d.conll").write_text(text, encoding="utf-8")
    with pytest.raises(UserError, match=words):
        load_dataset(data_at(tmp_path / "d.conll"))


def test_the_options_for_a_tables_columns_leave_words_as_they_are(cli):
    cli("new", "p.layerloom", "--template", "tagger")
    cli("train", "p.layerloom", "--epochs", 1, "--out", "run")
    Path("new.txt").write_text("Anna lives in Paris\nHe went home\n")
    cli("predict", "run", "new.txt", "--out", "out.csv", "--keep-columns", "--flag-outside")
    assert [row["word"] for row in read_csv("out.csv")] == Path("new.txt").read_text().split()


def test_entities_are_spans_of_the_text_which_stays_text():
    line = ["<b>", "Ann", "Lee", "Rome"], np.array([0, 1, 2, 3])
    passage = Scheme(["O", "B-who", "I-who", "B-<i>"]).passage("Tags", "", [line, line])
    assert str(passage) == "\n".join(["<b> [Ann Lee: who] [Rome: <i>]"] * 2)
    page = to_html(passage)
    assert page.count("<mark") == 4 and "<b>" not in page and "<i>" not in page


def test_sentences_to_tag_may_hold_a_tab_but_not_be_a_table(tmp_path):
    (path := tmp_path / "new.txt").write_text("we met\tAda\nin Rome now\ngood day\n", "utf-8")
    assert read_conll(path, "", to_predict=True).column(0)[0] == ["we", "met", "Ada"]
    (path := tmp_path / "new.csv").write_text("id,text\n1,we met Ada\n", "utf-8")
    with pytest.raises(UserError, match="is a table"):
        read_conll(path, "", to_predict=True)


def test_a_sentence_is_a_copy_even_if_it_is_tagged_otherwise(tmp_path):
    tagged = [[(f"word{n}", "B-place"), ("here", "O")] for n in range(60)]
    write_conll(tmp_path / "train.conll", tagged)
    write_conll(tmp_path / "test.conll", [[(w, "O") for w, _ in each] for each in tagged[:15]])
    (question,) = load_dataset(data_at(tmp_path)).questions
    assert question.blocks and "Copies of training samples" in question
