"""New rows, images and text from a run; and a node's values for a whole file."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.spatial.distance import cdist

from layerloom.analysis.analyse import analyse
from layerloom.data.loading import load_dataset
from layerloom.exchange.exporting import export
from layerloom.exchange.formats import Format
from layerloom.project import edits
from layerloom.results.trained import load_network
from layerloom.runs.folder import Run
from layerloom.scoring.without_targets import likeness
from layerloom.storage.project_file import load_project, save_project
from layerloom.workflows.reviewing import reopen
from layerloom.workflows.starting import new_project
from layerloom.workflows.templates import load_template
from tests.helpers import read_csv, train, with_recipe, write_csv


def people(count=400):
    """Adults are taller, and only they drive. A tenth of the heights are missing."""
    random, rows = np.random.default_rng(0), [["group", "age", "height", "travel"]]
    for number in range(count):
        is_adult = number % 4 > 0
        age = random.integers(20, 60) if is_adult else random.integers(5, 12)
        height = f"{random.normal(1.75 if is_adult else 1.2, 0.04):.2f}" if number % 10 else ""
        travel = random.choice(["car", "=bus"]) if is_adult else "walk"
        rows.append(["adult" if is_adult else "child", age, height, travel])
    return rows


def test_generated_rows_have_the_tables_columns_and_keep_them_related(cli, fit, tmp_path):
    fit(write_csv(tmp_path / "people.csv", people()), "--task", "generate", epochs=400)
    assert "Wrote 300 rows" in cli("sample", "run", "--count", 300, "--out", "new.csv").out
    rows = read_csv("new.csv")
    assert list(rows[0]) == people()[0]
    assert {row["travel"] for row in rows} == {"car", "'=bus", "walk"}
    assert 0.15 < np.mean([row["group"] == "child" for row in rows]) < 0.35
    assert np.mean([(r["group"] == "child") == (r["travel"] == "walk") for r in rows]) > 0.95
    assert np.mean([(r["group"] == "child") == (int(r["age"]) < 18) for r in rows]) > 0.9
    assert 0.03 < np.mean([not row["height"] for row in rows]) < 0.2
    assert {len(row["height"]) for row in rows} == {0, 4}

    assert "already exists" in cli("sample", "run", "--out", "new.csv", status=1).err
    assert "never" in cli("sample", "run", "--out", "people.csv", "--force", status=1).err
    cli("sample", "run", "--count", 5, "--out", "few.csv")
    cli("sample", "run", "--count", 5, "--seed", 1, "--out", "other.csv")
    assert read_csv("few.csv") == rows[:5] != read_csv("other.csv")
    for option, words in (("--prompt", "continues a text"), ("--class", "by class")):
        assert words in cli("sample", "run", "--out", "x.csv", option, "a", status=1).err
    assert "predicts nothing" in cli("predict", "run", "people.csv", "--out", "x.csv", status=1).err
    assert not Path("x.csv").exists()


def test_rows_are_made_by_the_class_that_is_named_as_the_target(cli, fit, tmp_path):
    path = write_csv(tmp_path / "people.csv", people())
    fit(path, "--task", "generate", "--target", "group", epochs=200)
    cli("sample", "run", "--class", "Child", "--out", "children.csv")
    rows = read_csv("children.csv")
    assert list(rows[0]) == people()[0] and {row["group"] for row in rows} == {"child"}
    assert np.mean([row["travel"] == "walk" for row in rows]) > 0.9
    cli("sample", "run", "--count", 400, "--out", "all.csv")
    assert 270 < Counter(row["group"] for row in read_csv("all.csv"))["adult"] < 330
    assert "'adult'" in cli("sample", "run", "--class", "cat", "--out", "x.csv", status=1).err
    by_number = "--data", path, "--task", "generate", "--target", "height"
    assert "holds numbers" in cli("new", "q.layerloom", *by_number, status=1).err


@pytest.mark.parametrize("template", ["gan", "dcgan", "diffusion", "vae"])
@pytest.mark.parametrize("folder", [".", "shirt"])
def test_a_template_takes_images_with_classes_and_without(pictures, template, folder):
    project = new_project(template, pictures / folder, task="generate")
    assert not analyse(project).problems
    is_by_class = folder == "." and template in ("dcgan", "diffusion")
    assert any(node.type == "target" for node in project.graph.nodes) == is_by_class


def test_images_are_written_as_the_exported_generator_makes_them(cli, pictures, tmp_path):
    project = with_recipe(new_project("dcgan", pictures, task="generate"), epochs=1)
    run = train(project, tmp_path / "run")
    cli("sample", "run", "--count", 3, "--class", "boot", "--temperature", 0, "--out", "new")
    files = sorted(Path("new").iterdir())
    assert [each.name for each in files] == [f"00000{n}_boot.png" for n in (1, 2, 3)]
    assert "not an empty folder" in cli("sample", "run", "--out", pictures, status=1).err
    export(load_network(run), Format.PT2, tmp_path / "g.pt2")
    with open(tmp_path / "g.pt2", "rb") as file:
        (made,) = torch.export.load(file).module()(torch.zeros(2, 32), torch.tensor([0, 1]))
    np.testing.assert_allclose(np.asarray(Image.open(files[0])), made[0, 0].detach(), atol=0.51)
    assert not torch.equal(made[0], made[1])


def test_a_vae_encodes_samples_and_shows_true_nearest_neighbours(cli, pictures, tmp_path):
    run = train(with_recipe(new_project("vae", pictures), epochs=2), tmp_path / "run")
    model, dataset = load_network(run).module, load_dataset(run.project().data)
    images = torch.tensor(np.array(dataset.fields["image"]), dtype=torch.float32)
    torch.testing.assert_close(model.generate(model.encode(images)), model.predict(images))
    assert model.sample(5).shape == (5, 1, 28, 28)
    assert "Wrote 4 images" in cli("sample", "run", "--count", 4, "--walk", "--out", "new").out
    pairs = np.array([each.values.ravel() for each in reopen(run).figures()["nearest"].pictures])
    training = images[dataset.splits.train].flatten(1).numpy()
    np.testing.assert_array_equal(pairs[1::2], training[cdist(pairs[::2], training).argmin(1)])


def test_text_follows_its_prompt(cli, fit, tmp_path):
    (tmp_path / "abc.txt").write_text("abcdé\n" * 400, encoding="utf-8")
    fit(tmp_path / "abc.txt", "--task", "generate", "--set", "text.length=8", epochs=12)
    cli("sample", "run", "--prompt", "ab", "--count", 10, "--temperature", 0, "--out", "cold.txt")
    assert Path("cold.txt").read_bytes() == "abcdé\nabcdé\n".encode()
    cli("sample", "run", "--count", 60, "--temperature", 50, "--out", "hot.txt")
    assert "abcdé\nabcdé" not in Path("hot.txt").read_text(encoding="utf-8")
    assert "'z'" in cli("sample", "run", "--prompt", "z", "--out", "x.txt", status=1).err


def test_likeness_tells_a_collapsed_generator_from_a_vague_one():
    random = np.random.default_rng(0)
    centres = 2 * np.c_[np.cos(np.arange(8) * np.pi / 4), np.sin(np.arange(8) * np.pi / 4)]

    def ring(clusters, spread):
        return centres[random.integers(clusters, size=400)] + random.normal(0, spread, (400, 2))

    real = ring(8, 0.05)
    good, collapsed, vague = (likeness(ring(*e), real) for e in ((8, 0.05), (2, 0.05), (8, 0.4)))
    assert good["distance"] < 0.02 < 0.2 < collapsed["distance"]
    assert min(good["realism"], good["variety"], collapsed["realism"]) > 0.9
    assert collapsed["variety"] == pytest.approx(2 / 8, abs=0.06) and vague["realism"] < 0.3


def test_a_generator_that_collapses_is_diagnosed(tmp_path):
    project = load_template("gan")
    project = project.replace(
        data=project.data.replace(origin=project.data.origin.replace(samples=600))
    )
    project = with_recipe(edits.set_settings(project, "d_loss", {"rate": 0.001}), epochs=40)
    findings = train(project, tmp_path / "run").report().findings
    assert [each.kind for each in findings] == ["collapsed generator"]


def test_any_nodes_values_are_saved_for_each_row(cli, fit, plants_csv, tmp_path):
    fit(plants_csv, "--template", "tabular-mlp", "--target", "kind", epochs=1)
    cli("embed", "run", plants_csv, "--node", "linear1", "--out", "values.csv")
    found = [[float(v) for n, v in row.items() if "value" in n] for row in read_csv("values.csv")]
    network = load_network(Run(tmp_path / "run"))
    rows = torch.tensor(load_dataset(network.project.data).fields["features"])
    shift, scale = map(network.module.get_buffer, network.signature.inputs[0].buffers)
    expected = network.module.linear1((rows - shift) / scale).detach()
    np.testing.assert_allclose(found, expected, atol=1e-5)
    refusal = cli("embed", "run", plants_csv, "--node", "x", "--out", "x.csv", status=1).err
    assert "'linear1'" in refusal
    assert "makes no new data" in cli("sample", "run", "--out", "x.csv", status=1).err


def test_a_classifier_starts_from_the_contrastive_encoder(cli, pictures, tmp_path):
    save_project(new_project("contrastive", pictures), tmp_path / "c.layerloom")
    assert load_project(tmp_path / "c.layerloom").data_schema.find("", "target") is None
    cli("train", "c.layerloom", "--out", "run", "--epochs", 1)
    cli("embed", "run", pictures, "--node", "encoder", "--out", "codes.csv")
    assert [len(row) for row in read_csv("codes.csv")] == [1 + 128] * 120
    assert reopen(Run(tmp_path / "run")).try_input(pictures / "boot")[0].pictures
    cli("new", "p.layerloom", "--template", "small-cnn", "--data", pictures)
    printed = cli("train", "p.layerloom", "--start-from", "run", "--epochs", 1).out
    assert "3 layers started from the given weights" in printed
