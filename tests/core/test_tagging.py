"""A tag for each word."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from layerloom.data.loading import load_dataset
from layerloom.figures.pages import to_html
from layerloom.project.typed_settings import with_typed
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
        before + "".join(line.format(n, *word, n - 1) + "\n" for n, word in enumerate(each, 1))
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
        ("multiconer.conll", "{1} _ _ {2}", "# id 5239-f3\tdomain=en\n", ()),
        ("germeval.tsv", "{0}\t{1}\t{2}\tO", "#\thttp://a.example\t[2009-10-17]\n", ()),
        ("d.conll", "{0}\t{1}\t{2}", "#\tas wide as\ta word\n#comment\n", ()),
        ("d.conll", "{1}\t{2}", "#comment\n# id 7\tdomain=en\n", ()),
        ("uner.iob2", "{0}\t{1}\t{2}\t-\tannotator{0}", "# sent_id = 1\n", ()),
        ("d.conll", "{3}\t{1}\t{2}", "", ()),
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


def test_plain_sentences_are_told_from_columns_and_cut_into_words(fit, predicted):
    fit(write_conll("d.conll", sentences(40)), "--set", "text.encoder=none", epochs=1)
    for text, words in {
        "आज राम भी दिल्ली में है": "आज राम भी दिल्ली में है",
        "我住在北京\n你好": "我 住 在 北 京 你 好",
        "Jo isn't at http://a.example/b #now!": "Jo isn't at http://a.example/b #now !",
        "Ada left Rome .\n\nJo went home .": "Ada left Rome . Jo went home .",
        "1\tAda left\n2\tJo went": "1 Ada left 2 Jo went",
        "we x O\nmet x O\nAda x B-person": "we met Ada",
        "1 we\n2 met\n\n1 Ada": "we met Ada",
        "we\tPRON\nmet\tVERB\nDr.\tNOUN": "we met Dr.",
        "#we\nmet\nDr.\nNo": "#we met Dr. No",
    }.items():
        Path("new.txt").write_text(text, "utf-8")
        assert [row["word"] for row in predicted("new.txt")] == words.split()


@pytest.mark.parametrize(
    "spelled",
    [
        "O B_x I_x E_x S_x",
        "O B-x M-x E-x S-x",
        "o b-x i-x l-x u-x",
        "O x-B x-I x-E x-S",
        "_ B-x I-X E-x S-x",
        "O B I E S",
    ],
)
def test_entities_score_the_same_however_their_tags_are_spelled(spelled):
    truth, chosen = np.random.default_rng(0).integers(5, size=(2, 50, 8))
    usual = np.array(["O", "B-x", "I-x", "E-x", "S-x"])
    scores = Tagged(truth, chosen, Scheme(spelled.split())).scores()
    assert scores["f1"] == pytest.approx(f1_of(usual[truth], usual[chosen]))


@pytest.mark.parametrize("tags", ["N O S L E U M V A D P", "N-S N-P V-I V-P ADJ O", "H B E G I S"])
def test_other_tags_are_not_taken_for_entities(tags):
    assert not Scheme(tags.split()).marks_entities


def test_stray_tags_are_named_and_f1_still_leads(cli):
    write_conll("d.conll", [*sentences(40), [("so", "o"), ("Ada", "PERSON")]])
    told = cli("new", "p.layerloom", "--data", "d.conll", "--set", "text.encoder=none")
    assert "'o' as 'O' (1 word)" in told.out + told.err
    assert "'PERSON' (1 word)" in told.out + told.err
    assert "f1" in cli("train", "p.layerloom", "--epochs", 1, "--json").json["metrics"]["test"]


@pytest.mark.parametrize("line", ["{1}\t{2}", "{1} {2}", "{0}\t{1}\t{2}"])
def test_hashtags_and_numbers_stay_words(tmp_path, line):
    words = [["#", "a", "#"], ["#newparents", "#b"], ["1", "c"], ["#id"], ["0", "7", "1-2"]]
    path = write_conll(tmp_path / "d.conll", [[(w, "O") for w in each] for each in words], line)
    read = read_conll(path, "", to_predict=False)
    assert read.column(read.word_column) == words


def write_parts(folder, sizes):
    for name, size in sizes.items():
        tagged = [[(f"{name}{n}", "B-place"), ("here", "O")] for n in range(size)]
        write_conll(folder / name, tagged)
    return folder


@pytest.mark.parametrize(
    "names",
    [
        "train_latest.conll dev_contest.conll test_devices.conll",
        "eng.train eng.testa eng.testb",
        "wnut17train.conll emerging.dev.conll emerging.test.annotated",
        "trainset.tsv devel.tsv myTestData.tsv",
        "train/devices.conll valid/latest.conll test/trains.conll",
    ],
)
def test_whole_words_of_a_name_give_the_part(tmp_path, names):
    train, dev, test = names.split()
    data = load_dataset(data_at(write_parts(tmp_path, {train: 30, dev: 9, test: 5}), task="tag"))
    assert list(map(len, data.splits)) == [30, 9, 5] and not data.questions
    assert f"Training: '{train}'. Validation: '{dev}'. Test: '{test}'." in data.notes


def test_a_file_of_no_part_is_asked_about(tmp_path):
    sizes = {"train.conll": 30, "eval.conll": 9, "gold.conll": 5, "old.conll": 2}
    settings = data_at(write_parts(tmp_path, sizes))
    for name, label in ("eval", "Validation"), ("gold", "Test"), ("old", "Left out"):
        (question,) = load_dataset(settings).questions
        assert question.blocks and name in question
        (chosen,) = (each for each in question.answers if each.label == label)
        settings = with_typed(settings, chosen.changes)
    data = load_dataset(settings)
    assert list(map(len, data.splits)) == [30, 9, 5] and not data.questions
    replayed = load_dataset(settings.replace(columns={}), data.encoding)
    assert all(map(np.array_equal, replayed.splits, data.splits))


def test_entities_after_a_column_of_phrases_are_the_target(tmp_path):
    path = write_conll(tmp_path / "d.conll", sentences(40), "{1} NN B-P{0} {2}")
    data = load_dataset(data_at(path))
    assert "B-person" in data.schema.fields[-1].classes and not data.questions


def test_two_columns_of_the_same_entities_are_asked_about(cli):
    write_conll("d.conll", sentences(40), "{0}\t{1}\t{2}\t{2}")
    new = "new", "p.layerloom", "--data", "d.conll", "--set", "text.encoder=none"
    cli(*new)
    asked = cli("train", "p.layerloom", status=1).err
    assert "--target 'column 3'  (column 3, such as 'O', " in asked
    Path("p.layerloom").unlink()
    cli(*new, "--target", "column 3")
    cli("check", "p.layerloom")


def test_a_treebanks_plain_texts_are_not_used(tmp_path):
    for seed, part in enumerate(["train", "dev", "test"]):
        write_conll(
            tmp_path / f"ud-{part}.conllu", sentences(20, seed), "{0}\t{1}\t_\t{2}" + "\t_" * 6
        )
    plain = load_dataset(data_at(tmp_path))
    for name in "ud-train.txt", "ud-dev.txt", "ud-test.txt", "LICENSE.txt", "eval.log", "stats.xml":
        (tmp_path / name).write_text("we met Ada\nin Rome\n", "utf-8")
    other = load_dataset(data_at(tmp_path))
    assert all(map(np.array_equal, plain.fields.values(), other.fields.values()))
    assert any(each.startswith("Not used") and "ud-dev.txt" in each for each in other.notes)
