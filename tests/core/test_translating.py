"""From one text to another."""

import itertools
import subprocess
import sys

import numpy as np
import pytest
import torch

from layerloom.analysis.analyse import analyse
from layerloom.data.loading import load_dataset
from layerloom.inspection.probes.language import alignment
from layerloom.layers import LAYERS
from layerloom.project import edits
from layerloom.project.graph import Wire
from layerloom.runs.folder import Run
from layerloom.runtime.kinds.translation.decoding import search, translations
from layerloom.runtime.kinds.translation.encoders import target_tokens
from layerloom.runtime.model.signature import Signature, Terminal
from layerloom.training.monitor import Watch
from layerloom.training.network import build_network
from layerloom.workflows.reviewing import reopen
from layerloom.workflows.templates import load_template
from tests.core.test_edits import shortest_path
from tests.helpers import data_at, loaded, read_csv, write_csv

SOUNDS = {"a": "AH", "b": "B", "k": "K", "o": "OW", "x": "K S"}


def spoken(word):
    return " ".join(SOUNDS[letter] for letter in word)


def words(count, seed=0):
    random = np.random.default_rng(seed)
    made = ("".join(random.choice(list(SOUNDS), random.integers(2, 6))) for _ in range(count))
    return list(dict.fromkeys(made))


@pytest.mark.parametrize(("targets", "written"), [((), "sounds"), (("word",), "word")])
def test_two_columns_of_text_need_no_task(tmp_path, targets, written):
    pairs = [("word", "sounds"), *((each, spoken(each)) for each in words(300))]
    dataset = load_dataset(data_at(write_csv(tmp_path / "pairs.csv", pairs), targets=targets))
    target = dataset.schema.fields[-1]
    assert (target.name, target.holds) == (written, "translation")
    assert ("'word' is translated into 'sounds'." in dataset.notes) == (not targets)


def test_it_is_scored_predicted_and_exported_by_decoding(cli, fit, predicted, tmp_path):
    import onnxruntime

    asked = words(60, seed=1)
    rows = [(each, spoken(each), "train") for each in words(300) if each not in asked]
    rows += [(each, spoken(each), "test") for each in asked]
    data = write_csv("d.csv", [("word", "sounds", "split"), *rows])
    scores = fit(data, "--task", "translate", "--set", "translation.beam=2", epochs=3)["test"]
    (tmp_path / "new.txt").write_text("\n".join(asked), encoding="utf-8")
    written = [row["prediction"] for row in predicted("new.txt")]
    pairs = zip(asked, written, strict=True)
    wrong = np.array([shortest_path(spoken(word).split(), said.split()) for word, said in pairs])
    assert 0 < scores["sequence_error"] == pytest.approx(np.mean(wrong > 0)) and min(wrong) == 0
    tokens = sum(len(spoken(each).split()) for each in asked)
    assert scores["token_error"] == pytest.approx(wrong.sum() / tokens)
    beside_truth = [row["prediction"] for row in predicted(data)]
    assert beside_truth[-len(asked) :] == written, "the answers in a file are not looked at"

    odd = write_csv("odd.csv", [("id", "word"), (1, ""), (2, "ab" * 50), (3, "ß"), (4, asked[0])])
    told = cli("predict", "run", odd, "--out", "odd-out.csv").err
    assert "left empty (row 1)" in told and "cut to 5 tokens (row 2)" in told
    assert read_csv("odd-out.csv")[3]["prediction"] == written[0]

    cli("predict", "run", "new.txt", "--out", "greedy.csv", "--beam", 1)
    cli("export", "run", "--format", "python", "--out", "code")
    script = [sys.executable, "code/predict.py", "new.txt", "--out", "code.csv", "--beam", "1"]
    subprocess.run(script, check=True)
    assert read_csv("code.csv") == read_csv("greedy.csv")
    cli("export", "run", "--format", "onnx", "--out", "m.onnx")
    session = onnxruntime.InferenceSession("m.onnx")
    metadata = session.get_modelmeta().custom_metadata_map
    assert list(translations("new.txt", metadata, lambda b: session.run(None, b))) == written


def test_the_alignment_shows_the_letter_that_each_sound_comes_from(fit, tmp_path):
    pairs = [("word", "sounds"), *((each, spoken(each)) for each in words(300) if "x" not in each)]
    fit(write_csv(tmp_path / "pairs.csv", pairs), epochs=15)
    weights = alignment(reopen(Run(tmp_path / "run")).probed, Watch()).heat.values
    assert weights.sum(1) == pytest.approx(1, abs=1e-4)
    assert np.diagonal(weights).mean() > 0.5


def test_translations_that_are_noise_are_not_learned(fit):
    pairs = zip(words(200), map(spoken, words(400, seed=2)), strict=False)
    scores = fit(write_csv("d.csv", [("word", "sounds"), *pairs]), "--task", "translate", epochs=3)
    assert scores["test"]["sequence_error"] > 0.9 and scores["test"]["token_error"] > 0.5


def test_a_wide_beam_finds_the_likeliest_sequence_and_a_beam_of_one_is_greedy():
    steps, classes, random = 4, 4, np.random.default_rng(0)
    # For each sample, step and last token: the probabilities of the end, unknown, and two tokens.
    table = random.dirichlet([1, 0.3, 3, 3], (30, steps, classes + 1))
    ends = [("x", [1], "text"), ("so_far", [steps], "answer so far"), ("y", [steps], "translation")]
    *inputs, output = (Terminal(n, n, s, "none", [], list("0123"), h) for n, s, h in ends)

    def predict(given):
        return [table[given[0] - 1, np.arange(given[1].shape[1]), given[1]].transpose(0, 2, 1)]

    def likelihood(sample, tokens):
        pairs = itertools.pairwise([classes, *tokens, 0][: steps + 1])
        return np.prod([table[sample, n, last, now] for n, (last, now) in enumerate(pairs)])

    given = [np.arange(1, 31)[:, None], np.full((30, steps), classes)]
    signature = Signature(inputs, [output], False, None)
    (greedy, _), (wide, shares) = (search(signature, predict, given, beam) for beam in (1, 32))
    every = [each for n in range(steps + 1) for each in itertools.product((2, 3), repeat=n)]
    for sample in range(30):
        best = max(every, key=lambda each: likelihood(sample, each))
        assert tuple(np.trim_zeros(wide[sample, 0])) == best
        assert shares[sample, 0].prod() == pytest.approx(likelihood(sample, best))
        path = [classes]
        while path[-1] and len(path) <= steps:
            path.append(max((0, 2, 3), key=table[sample, len(path) - 1, path[-1]].__getitem__))
        assert greedy[sample, 0].tolist() == (path[1:] + [0] * steps)[:steps]
    assert (greedy[:, 0] != wide[:, 0]).any()


def inserted(source, target, key, **settings):
    wire = Wire(source=source, target=target)
    return edits.insert_on_wire(load_template("translate-lstm"), wire, key, key, settings)


def test_the_encoder_may_look_ahead_and_the_decoder_may_not():
    assert not analyse(inserted("embedding1", "dropout1", "attention")).errors
    project = inserted("embedding2", "dropout3", "attention")
    (problem,) = analyse(project).errors
    assert "see later ones" in problem.message and not analyse(problem.fix.apply(project)).errors


@pytest.mark.parametrize(
    ("name", "node"), [("translate-lstm", "attend"), ("transliterate", "head")]
)
def test_a_decoder_may_not_attend_to_its_own_later_steps(name, node):
    project = load_template(name)
    wires = (
        w.replace(source="decoder") if w.target_port == "context" else w
        for w in project.graph.wires
    )
    (problem,) = analyse(edits.with_parts(project, wires=wires)).errors
    assert problem.node == node and "see later ones" in problem.message


@torch.no_grad()
def test_no_layer_that_checks_lets_a_decoder_see_later_tokens():
    text, tried = torch.full((1, 9), 3), []
    one, other = torch.tensor([[[4, 5, 6, 7, 8, 9, 2]], [[4, 5, 6, 2, 3, 0, 0]]])
    for key in LAYERS:
        if not analyse(project := inserted("embedding2", "dropout3", key)).errors:
            model = build_network(project).module.eval()
            results = [model.predict(text, each)[..., :3] for each in (one, other)]
            assert torch.allclose(*results, atol=1e-6), key
            tried.append(key)
    assert {"linear", "layer_norm", "positions"} <= set(tried)


@pytest.mark.parametrize("text", ["Wo ist's, Herr Dr. Groß?", "“3.5 km” (नमस्ते) 你好。"])
def test_words_spell_their_text_again(text):
    assert "".join(target_tokens(text, "word")).strip() == text
    assert len(text.split()) < len(target_tokens(text, "word")) < len(text)


def test_words_such_as_null_and_sum_are_samples_and_a_row_without_an_answer_is_listed(tmp_path):
    rows = [(each, spoken(each)) for each in words(60)]
    rows += [("null", "K"), ("box", ""), ("sum", "B")]
    dataset = load_dataset(
        data_at(write_csv(tmp_path / "d.csv", [("a", "b"), *rows]), task="translate")
    )
    assert sum(map(len, dataset.splits)) == len(rows) - 1
    assert np.count_nonzero(dataset.fields["a"][-3]) == 4
    assert any("1 sample without a target" in each for each in dataset.notes)


def test_with_further_columns_it_asks_which_to_translate(cli):
    rows = [(f"n{n}", each, each.upper() * 2, spoken(each)) for n, each in enumerate(words(60))]
    options = "--data", write_csv("d.csv", [("no", "a", "b", "c"), *rows]), "--task", "translate"
    cli("new", "p.layerloom", *options, "--target", "c")
    (question,) = cli("check", "p.layerloom", "--json").json["questions"]
    assert "Which column should be translated" in question["text"]
    assert (
        "Input 'a'" in cli("new", "q.layerloom", *options, "--target", "c", "--role", "a=text").out
    )
    assert not cli("check", "q.layerloom", "--json").json["questions"]
    options = "--data", write_csv("one.csv", [["a"], *([each] for each in words(60))])
    told = cli("new", "r.layerloom", *options, "--task", "translate", status=1).err
    assert "a column to read and one to write" in told


def test_the_column_to_read_is_the_one_whose_lengths_go_with_the_target(tmp_path):
    licences = ["Licensed by the contributors under terms " + "x" * (n * 7 % 11) for n in range(60)]
    rows = [["a " * (n % 6 + 1) + str(n), "b " * (n % 6 + 1), e] for n, e in enumerate(licences)]
    dataset = loaded(tmp_path, [["en", "de", "licence"], *rows], task="translate", targets=("de",))
    assert dataset.schema.fields[0].name == "en" and dataset.questions
