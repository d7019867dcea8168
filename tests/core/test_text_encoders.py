"""Pretrained text encoders, held to transformers."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from layerloom.data.kinds.text.pretrained import EncoderFolder, language_of
from layerloom.runs.folder import Run
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.kinds.text.tokens import tokenise
from layerloom.training.network import build_network
from layerloom.workflows.fine_tuning import fine_tuning
from layerloom.workflows.text_encoders import encoder_named, text_classifier
from tests.helpers import read_csv, write_csv

TEXTS = ["My card hasn't arrived: 5 days!", "Größe ändern? 你好 [PAD]", "", "ok " * 100]


def reviews(count=80):
    """Sentences in which one word gives the class, among many made-up ones."""
    random = np.random.default_rng(0)
    rows = [("said", "also", "price", "kind")]
    for n in range(count):
        one, other, third = ("".join(random.choice(list("abcdef"), 4)) for _ in range(3))
        said = f"I think that the {one} was {('good', 'bad')[n % 2]} with this {other}"
        rows.append((said, f"and you can have the {third} from it", n % 7, ("up", "down")[n % 2]))
    return rows


def difference_from_transformers(name):
    import transformers

    folder, network = EncoderFolder.of(encoder_named(name)), build_network(text_classifier(name))
    ours = [torch.tensor(each) for each in folder.encoder("text").numbered(TEXTS)]
    found = network.tap([torch.nn.utils.rnn.pad_sequence(ours, batch_first=True)])
    assert found["encoder/layer2/gelu"].dim() == 3, "what is inside can be watched"
    tokeniser = transformers.PreTrainedTokenizerFast(tokenizer_file=f"{folder.path}/tokenizer.json")
    model = transformers.AutoModel.from_pretrained(folder.path).eval()
    theirs = (model(torch.tensor([tokeniser.encode(each)]))[0][0] for each in TEXTS)
    pairs = zip(found["encoder"], theirs, strict=True)
    return max((steps[: len(wanted)] - wanted).abs().max().item() for steps, wanted in pairs)


def test_an_encoder_from_a_folder_agrees_with_transformers(small_bert):
    assert difference_from_transformers(str(small_bert)) < 1e-4


def test_minilm_agrees_with_transformers():
    try:
        EncoderFolder.of(encoder_named("minilm"))
    except UserError as error:
        pytest.skip(str(error))
    assert difference_from_transformers("minilm") < 1e-4


def test_the_tokeniser_travels_with_the_run_and_its_exports(cli, fit, predicted, small_bert):
    folder, data = shutil.copytree(small_bert, "bert"), write_csv("d.csv", reviews())
    fit(data, "--target", "kind", "--set", f"text.encoder={folder}", epochs=2)
    network = build_network(Run.open(Path("run")).project())
    assert network.start.fresh == ["linear1", "linear2"], "both texts share one encoder"
    tuned = build_network(fine_tuning(network.project, Path("run")))
    fixed = [name for name, each in tuned.module.named_parameters() if not each.requires_grad]
    assert fixed == ["encoder.pieces.weight"]
    cli("pack", "p.layerloom", "--out", "p.zip")
    shutil.rmtree(folder)
    cli("unpack", "p.zip", "--out", "elsewhere")
    cli("check", "elsewhere/p.layerloom")

    asked = write_csv("new.csv", [reviews()[0], *((each, "the", 1, "") for each in TEXTS)])
    told = cli("predict", "run", asked, "--out", "out.csv").err
    assert "1 text left empty (row 3)" in told and "tokens (row 4)" in told
    wanted = [float(row["p_up"]) for row in predicted(asked)]
    cli("export", "run", "--format", "python", "--out", "code")
    subprocess.run([sys.executable, "code/predict.py", asked, "--out", "code.csv"], check=True)
    assert [float(row["p_up"]) for row in read_csv("code.csv")] == pytest.approx(wanted, abs=1e-5)
    assert "tokenizers" in Path("code/requirements.txt").read_text(encoding="utf-8")


def test_what_is_kept_of_a_frozen_encoder_is_what_it_gives(fit, predicted, small_bert):
    rows = [(said + " the" * (n % 9), kind) for n, (said, *_, kind) in enumerate(reviews())]
    options = "--set", f"text.encoder={small_bert}", "--set", "split.validation=0"
    scores = fit(write_csv("d.csv", rows), *options, "--set", "split.test=0", epochs=30)["train"]
    pairs = zip(predicted("d.csv"), rows[1:], strict=True)
    right = np.array([float(row[f"p_{kind}"]) for row, (_, kind) in pairs])
    loss = -(0.975 * np.log(right) + 0.025 * np.log(1 - right)).mean()
    assert scores["loss"] == pytest.approx(loss, abs=1e-4) and right.std() > 0.01


def test_offline_it_says_so_and_learns_the_words_itself(cli, hub):
    hub.status = 403
    data = write_csv("d.csv", [(said, kind) for said, *_, kind in reviews(120)])
    told = cli("new", "p.layerloom", "--data", data).out
    assert "learns its words from your texts alone" in told and "refused the request" in told
    assert len(hub.requests) == 1 and "all-MiniLM-L6-v2" in hub.requests[0]
    scores = cli("train", "p.layerloom", "--epochs", 10, "--json").json["metrics"]
    assert scores["test"]["accuracy"] == 1
    cli("new", "q.layerloom", "--data", data, "--set", "text.encoder=none")
    assert len(hub.requests) == 1


@pytest.mark.parametrize(
    ("pattern", "language"),
    [
        ("how can the {} be with you", "English"),
        ("was ist in der {} so an dir", "other"),
        ("to je {} a on i ona", "other"),
        ("id_{} 0x17 err_5 at", ""),
        ("the same few words again and again", ""),
    ],
)
def test_the_language_is_told_from_the_commonest_words(pattern, language):
    text = " ".join(pattern.format(said.split()[4]) for said, *_ in reviews(300)[1:])
    assert language_of(tokenise(text, "word")) == language


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("config.json", json.dumps({"model_type": "gpt2"}), "no encoder of BERT's family"),
        ("tokenizer.json", "{", "is damaged"),
        ("tokenizer.json", None, "needs its tokenizer.json"),
        ("model.safetensors", None, "weights are missing"),
    ],
)
def test_a_folder_that_will_not_do_is_explained(cli, small_bert, name, content, words):
    file = Path(shutil.copytree(small_bert, "bert"), name)
    file.write_text(content, encoding="utf-8") if content else file.unlink()
    options = "--data", write_csv("d.csv", reviews()), "--set", "text.encoder=bert"
    assert words in cli("new", "p.layerloom", *options, status=1).err


def test_an_imported_encoder_reads_the_data_with_its_own_tokeniser(cli, small_bert):
    data = write_csv("d.csv", [(said, kind) for said, *_, kind in reviews()])
    cli("import", small_bert / "config.json", "p.layerloom", "--data", data)
    assert "from a vocabulary of 71" in cli("check", "p.layerloom").out
