"""Series, text, masks and graphs, from their files to their predictions."""

from random import Random

import numpy as np
import pytest
import torch
from PIL import Image
from torch_geometric.data import Batch, Data

from layerloom.analysis.analyse import analyse
from layerloom.data.builtin.origins import write_built_in
from layerloom.data.loading import load_dataset
from layerloom.project import edits
from layerloom.project.data_settings import GeneratedOrigin, SeriesOptions
from layerloom.project.document import Project
from layerloom.project.graph import Wire
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.batching import batching_for
from layerloom.storage.project_file import save_project
from layerloom.training.network import build_network
from layerloom.workflows.starting import new_project
from layerloom.workflows.templates import load_template
from tests.core.random_graphs import INNER_LAYERS, random_settings
from tests.helpers import add, data_at, linear, read_csv, shared, with_recipe, write_csv


def generated(folder, pattern, samples):
    return write_built_in(GeneratedOrigin(pattern=pattern, samples=samples), folder)


def test_windows_are_split_by_time_and_share_no_target(tmp_path):
    rows = [["day", "level"], *([f"day {n}", n + 0.5] for n in range(100))]
    rows[41][1] = ""
    series = SeriesOptions(window=4, horizon=3)
    dataset = load_dataset(
        data_at(write_csv(tmp_path / "t.csv", rows), task="forecast", series=series)
    )
    past, future = dataset.fields["past"], dataset.fields["level"]
    assert (past[7, :, 0].tolist(), future[7].tolist()) == (
        [7.5, 8.5, 9.5, 10.5],
        [11.5, 12.5, 13.5],
    )
    train, validation, test = (future[part] for part in dataset.splits)
    assert train.max() < validation.min() and validation.max() < test.min() and test.max() == 99.5
    assert (np.diff(train) == 1).all()  # no window predicts the gap's filling


def test_a_forecast_beats_the_last_value_and_reaches_past_the_end(cli, fit, tmp_path):
    path = generated(tmp_path, "seasons", 800)
    scores = fit(path, epochs=25)
    values = np.array([float(row["demand"]) for row in read_csv(path)])
    tested = len(load_dataset(data_at(path, task="forecast")).splits.test)
    assert scores["baseline"]["mae"] == pytest.approx(
        np.abs(np.diff(values))[-tested:].mean(), rel=1e-4
    )
    assert scores["test"]["rmse"] < scores["baseline"]["rmse"] / 2
    cli("predict", "run", path, "--out", "out.csv")
    *_, checked, last = read_csv("out.csv")
    assert last["after_row"] == "800"
    assert float(checked["prediction"]) == pytest.approx(values[-1], abs=2.5)


@pytest.mark.parametrize("date", ["{year}-01-05", "25/1/{year}"])
def test_a_series_saved_newest_first_is_read_oldest_first(tmp_path, date):
    rows = [[date.format(year=2000 - n), n / 3] for n in range(99)]
    dataset = load_dataset(data_at(write_csv(tmp_path / "t.csv", [["when", "level"], *rows])))
    assert dataset.fields["past"][0, :2, -1].tolist() == pytest.approx([98 / 3, 97 / 3])


@pytest.mark.parametrize("key", INNER_LAYERS)
def test_nothing_that_checks_can_see_the_next_character(key):
    random, project = Random(key), load_template("char-rnn")
    tokens = torch.randint(project.data_schema.fields[0].vocabulary, (2, 64))
    changed = torch.cat([tokens[:, :40], tokens.flip(0)[:, 40:]], 1)
    for _ in range(4):
        wire = Wire(source="embedding1", target="lstm1")
        tried = edits.insert_on_wire(project, wire, key, "tried", random_settings(random, key))
        if not analyse(tried).errors:
            model = build_network(tried).module.eval()
            torch.testing.assert_close(
                model.predict(tokens)[..., :40], model.predict(changed)[..., :40]
            )
    both_ways = edits.set_settings(project, "lstm1", {"bidirectional": True})
    assert [problem.node for problem in analyse(both_ways).errors] == ["lstm1"]


def test_texts_are_classified_with_unknown_words_and_empty_ones(cli, fit, tmp_path):
    assert fit(generated(tmp_path, "reviews", 1500), epochs=6)["test"]["accuracy"] > 0.95
    texts = ["THE FILM was not awful", "zzz qqq the food was dull", ""]
    write_csv(tmp_path / "new.csv", [["n", "review"], *enumerate(texts)])
    cli("predict", "run", "new.csv", "--out", "out.csv")
    assert [row["prediction"] for row in read_csv("out.csv")][:2] == ["positive", "negative"]
    (tmp_path / "new.txt").write_text('honestly, the film was great\nwell, "the food" was dull\n')
    cli("predict", "run", "new.txt", "--out", "out.csv")
    assert [row["prediction"] for row in read_csv("out.csv")] == ["positive", "negative"]


def test_a_text_and_columns_are_two_inputs_of_one_network(cli, tmp_path):
    rows = [
        [("red fox", "old grey owl")[n % 2], n // 2 % 2, "yn"[(n + n // 2) % 2]] for n in range(200)
    ]
    path = write_csv(tmp_path / "t.csv", [["words", "flag", "same"], *rows])
    project, last = add(Project(data=data_at(path, roles={"words": "text"})), "input")
    for layer in ("embedding", "global_pool"):
        project, last = add(project, layer, last)
    project, columns = add(project, ("input", {"field": "features"}))
    project, last = add(project, "concatenate", last, columns)
    for layer in (linear(32), "relu", linear(), "output"):
        project, last = add(project, layer, last)
    save_project(with_recipe(project, learning_rate=0.03), tmp_path / "p.layerloom")
    cli("train", "p.layerloom", "--out", "run", "--epochs", 60)
    cli("predict", "run", path, "--out", "out.csv")
    assert [row["prediction"] for row in read_csv("out.csv")] == [row[2] for row in rows]


def test_the_vocabulary_comes_from_the_training_texts_alone(tmp_path):
    rows = [
        ["text", "y"],
        *([f"word{chr(97 + n)} word{chr(97 + n)} all", n % 2] for n in range(20)),
    ]
    dataset = load_dataset(data_at(write_csv(tmp_path / "t.csv", rows), roles={"text": "text"}))
    expected = {"all", *(f"word{chr(97 + n)}" for n in dataset.splits.train)}
    assert set(dataset.encoding.fields["text"].vocabulary) == expected


def test_a_text_is_continued_by_one_character(cli, fit, tmp_path):
    (tmp_path / "t.txt").write_text("abcdefg\n" * 3000)
    scores = fit("t.txt", epochs=4)["test"]
    assert scores["accuracy"] > 0.95 and list(scores) == ["loss", "accuracy", "balanced_accuracy"]
    (tmp_path / "new.txt").write_text("abc\nabcde\n")
    cli("predict", "run", "new.txt", "--out", "out.csv")
    assert [row["prediction"] for row in read_csv("out.csv")] == ["d", "f"]
    (tmp_path / "new.txt").write_text("abz")
    assert "'z'" in cli("predict", "run", "new.txt", "--out", "out.csv", status=1).err


def test_predicted_masks_have_the_colours_of_the_training_masks(cli, fit, tmp_path):
    folder = generated(tmp_path, "masks", 60)
    for path in (folder / "masks").iterdir():
        Image.fromarray((np.asarray(Image.open(path))[..., None] > 0) * np.uint8([255, 0, 9])).save(
            path
        )
    fit(folder, epochs=25)
    cli("predict", "run", folder, "--out", "out.csv", "--images", "drawn")
    drawn, wanted = (
        np.asarray(Image.open(f / "00003.png")) for f in (tmp_path / "drawn", folder / "masks")
    )
    assert (drawn == wanted).all(axis=2).mean() > 0.97
    assert float(read_csv("out.csv")[3]["share_#ff0009"]) == pytest.approx(drawn.any(axis=2).mean())
    (folder / "masks/00003.png").unlink()
    assert "1 image without a mask: 'images/00003.png'" in cli("check", "p.layerloom").out


def test_graphs_are_batched_as_torch_geometric_batches_them(tmp_path):
    folder = generated(tmp_path, "molecules", 30)
    project = new_project(None, folder)
    dataset = load_dataset(project.data)
    nodes, edges = read_csv(folder / "nodes.csv"), read_csv(folder / "edges.csv")
    graphs = []
    for graph in (17, 3, 29):
        ids = [int(node["id"]) for node in nodes if int(node["graph"]) == graph]
        pairs = [
            [int(end) - ids[0] for end in e.values()] for e in edges if int(e["source"]) in ids
        ]
        both = sorted(pairs + [pair[::-1] for pair in pairs])
        graphs.append(Data(torch.from_numpy(dataset.fields["nodes"][ids]), torch.tensor(both).T))
    expected = Batch.from_data_list(graphs)
    found = batching_for(build_network(project).signature, dataset.fields).inputs(
        np.array([17, 3, 29])
    )
    for ours, theirs in zip(
        found.values(), (expected.x, expected.edge_index, expected.batch), strict=True
    ):
        assert np.array_equal(ours, theirs)


@pytest.mark.parametrize(
    ("pattern", "table"), [("communities", "nodes.csv"), ("molecules", "graphs.csv")]
)
def test_nodes_and_graphs_can_be_regressed(cli, fit, tmp_path, pattern, table):
    folder = generated(tmp_path, pattern, 200)
    rows = [list(row.values()) for row in read_csv(folder / table)]
    header = [*list(read_csv(folder / table)[0])[:-1], "amount"]
    write_csv(
        folder / table, [header, *([*r[:-1], 100.5 + 9 * (r[-1] in ("A", "active"))] for r in rows)]
    )
    scores = fit(folder, "--task", "regress", epochs=150)
    assert scores["test"]["rmse"] < 0.8 * scores["baseline"]["rmse"]
    cli("predict", "run", folder, "--out", "out.csv")
    assert [row["id"] for row in read_csv("out.csv")] == [row[0] for row in rows]


def test_an_edge_to_no_node_is_named(tmp_path):
    folder = generated(tmp_path, "communities", 20)
    write_csv(folder / "edges.csv", [["source", "target"], [0, 1], [2, 99]])
    with pytest.raises(UserError, match=r"edges\.csv, row 2 of the data: its target is not an id"):
        load_dataset(data_at(folder))


def test_real_graphs():
    cora = load_dataset(data_at(shared("graphs/cora")))
    with np.load(shared("graphs/cora/cora.npz")) as expected:
        assert np.array_equal(cora.fields["nodes"], expected["x"])
        assert np.array_equal(cora.fields["label"], expected["y"])
        assert np.array_equal(cora.splits.test, np.flatnonzero(expected["test_mask"]))
    assert "2,708 nodes and 5,278 edges, taken as undirected." in cora.notes
    mutag = load_dataset(data_at(shared("graphs/MUTAG")))
    assert len(mutag.fields["nodes"]) == 3371
    assert "3,371 nodes and 3,721 edges, taken as undirected." in mutag.notes
    assert np.bincount(mutag.fields["label"]).tolist() == [63, 125]
