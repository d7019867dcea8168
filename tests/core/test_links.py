"""Missing links in one graph, and in triples."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch_geometric.nn import kge

from layerloom.data.builtin.generated_graphs import families
from layerloom.data.builtin.origins import write_built_in
from layerloom.data.loading import load_dataset
from layerloom.project import edits
from layerloom.project.data_settings import GeneratedOrigin
from layerloom.project.graph import Wire
from layerloom.project.typed_settings import with_typed
from layerloom.runs.folder import RunPlan
from layerloom.runtime.model.batching import batching_for
from layerloom.scoring.target import Rival
from layerloom.storage.project_file import load_project, save_project
from layerloom.training.network import build_network
from layerloom.training.scorer import Scorer
from layerloom.training.session import Session
from layerloom.workflows.starting import new_project
from tests.helpers import add, answered, data_at, read_csv, run_without_layerloom, shared, write_csv

HEADER, *TRIPLES = (
    [name.replace(" ", "_") for name in row] for row in families(100, np.random.default_rng(0))
)


def named_links(dataset, rows):
    link = dataset.encoding.fields["link"]
    forwards = [each for each in dataset.fields["link"][rows] if each[1] < len(link.relations)]
    return {(link.nodes[h], link.relations[r], link.nodes[t]) for h, r, t in forwards}


@pytest.mark.parametrize(
    ("name", "header", "order", "delimiter"),
    [
        ("t.txt", None, (0, 1, 2), "\t"),
        ("t.csv", ["subject", "object", "predicate"], (0, 2, 1), ","),
        ("t.csv", ["who", "how", "whom"], (0, 1, 2), ";"),
        ("t.tsv", None, (0, 2, 1), "\t"),
        ("t.txt", None, (0, 1, 2), " "),
    ],
)
def test_triples_are_recognised_however_they_are_saved(tmp_path, name, header, order, delimiter):
    rows = [[row[n] for n in order] for row in TRIPLES]
    path = write_csv(tmp_path / name, [header, *rows] if header else rows, delimiter=delimiter)
    settings = new_project(None, path).data
    dataset = load_dataset(settings)
    assert settings.task == "link"
    assert named_links(dataset, slice(None)) == set(map(tuple, TRIPLES))
    again = load_dataset(settings.replace(copies="apart"), dataset.encoding)
    np.testing.assert_equal([again.fields, again.splits], [dataset.fields, dataset.splits])


def test_triples_keep_their_relation_before_a_full_stop_or_a_date(tmp_path):
    written = [tuple(f"<urn:kin:{name}>" for name in row) for row in TRIPLES]
    path = write_csv(tmp_path / "t.nt", [[*row, "."] for row in written], delimiter=" ")
    assert named_links(load_dataset(data_at(path)), slice(None)) == set(written)
    dated = [[*row, f"2014-01-{n % 28 + 1:02d}"] for n, row in enumerate(TRIPLES)]
    dataset = load_dataset(data_at(write_csv(tmp_path / "t.csv", dated), task="link"))
    assert named_links(dataset, slice(None)) == set(map(tuple, TRIPLES))


def test_heads_and_tails_of_two_kinds_are_triples_and_results_of_games_are_not(tmp_path):
    pairs = np.random.default_rng(0).integers(0, 30, (300, 2)).tolist()
    drugs = [[f"drug{a}", ("treats", "causes")[(a + b) % 2], f"ill{b}"] for a, b in pairs]
    games = [["home", "away", "result"], *([f"t{a}", f"t{b}", "WDL"[a * b % 3]] for a, b in pairs)]
    for rows, kind in (drugs, "link"), ([HEADER, *drugs], "link"), (games, "table"):
        path = write_csv(tmp_path / f"{len(rows)}{kind}.csv", rows)
        assert load_dataset(data_at(path)).kind.name == kind


@pytest.mark.parametrize("spelled", [str, "{}-01-20".format])
def test_spans_that_follow_each_other_are_no_links(tmp_path, spelled):
    terms = [[spelled(1800 + 4 * n), spelled(1804 + 4 * n), "LR"[n % 2]] for n in range(40)]
    path = write_csv(tmp_path / "terms.csv", [["start", "end", "party"], *terms])
    assert load_dataset(data_at(path)).kind.name == "table"


def test_a_table_with_a_named_target_stays_a_table(tmp_path):
    path = write_csv(tmp_path / "t.csv", [HEADER, *TRIPLES])
    assert load_dataset(data_at(path, targets=("relation",))).kind.name == "table"


def test_ranks_are_those_of_a_count_by_hand_with_ties(tmp_path):
    project = new_project(None, write_csv(tmp_path / "t.csv", [HEADER, *TRIPLES]))
    dataset = load_dataset(project.data)
    links, rows = dataset.fields["link"].tolist(), dataset.splits.test
    count = dataset.schema.fields[-1].shape[0]
    scores = np.random.default_rng(0).integers(0, 30, (count, count)).astype(float)
    plan = RunPlan(device="cpu", threads=1, step="plain")
    scorer = Scorer(Session(build_network(project, dataset), dataset, plan))
    found = scorer.evaluate(rows, [Rival("", lambda batch: scores[batch["index"]])]).scores()
    ranks, beaten, known = [], [], set(map(tuple, links))
    for head, relation, tail in (links[row] for row in rows):
        rivals = [scores[head, n] for n in range(count) if (head, relation, n) not in known]
        own = scores[head, tail]
        ranks.append(1 + sum((each > own) + (each == own) / 2 for each in rivals))
        beaten.append(np.mean([(each < own) + (each == own) / 2 for each in rivals]))
    assert found["mrr"] == pytest.approx(np.mean(1 / np.array(ranks)))
    assert found["hits_at_10"] == pytest.approx(np.mean(np.array(ranks) <= 10))
    assert found["auc"] == pytest.approx(np.mean(beaten))
    for broken in 0.0, np.nan:
        rival = Rival("", lambda batch, value=broken: np.full((1, count), value))
        assert scorer.evaluate(rows, [rival]).scores()["mrr"] < 0.03


@pytest.mark.parametrize("scoring", ["TransE", "DistMult", "ComplEx"])
def test_a_scoring_agrees_with_torch_geometric(tmp_path, scoring):
    project = new_project(None, write_csv(tmp_path / "t.csv", [HEADER, *TRIPLES]))
    dataset = load_dataset(project.data)
    network = build_network(edits.set_settings(project, "scores1", {"scoring": scoring}), dataset)
    ours, rows = network.module.eval(), np.arange(20)
    nodes, relations = ours.lookup1.weight, ours.lookup2.weight
    options = {"p_norm": 2} if scoring == "TransE" else {}
    width = nodes.shape[1] // (1 + (scoring == "ComplEx"))
    theirs = getattr(kge, scoring)(len(nodes), len(relations), width, **options)
    with torch.no_grad():
        nodes /= nodes.norm(dim=1, keepdim=True)  # Their TransE does so.
        for name, weight in theirs.named_parameters():
            weight.copy_((nodes if "node" in name else relations).split(width, 1)[-("_im" in name)])
    inputs = batching_for(network.signature, dataset.fields).inputs(rows)
    head, relation, tail = torch.from_numpy(dataset.fields["link"][rows]).T
    found = ours(*map(torch.from_numpy, network.signature.inputs_in(inputs)))[rows, tail]
    expected = theirs(head, relation, tail)
    gradients = torch.autograd.grad(found.sum(), relations)[0][:, :width]
    torch.testing.assert_close(
        [found, gradients],
        [expected, *torch.autograd.grad(expected.sum(), theirs.rel_emb.weight)],
        atol=1e-4,
        rtol=1e-4,
    )


def test_triples_are_completed_after_a_convolution_and_by_exports(cli, predicted, tmp_path):
    path = write_csv(tmp_path / "t.csv", [HEADER, *TRIPLES])
    project = new_project(None, path)
    wire = next(each for each in project.graph.wires if each.source == "lookup1")
    project = edits.insert_on_wire(project, wire, "rgcn", "rgcn", {"units": 256, "bases": 1})
    project, types = add(project, ("input", {"field": "edge types"}))
    project = edits.connect(project, Wire(source=types, target="rgcn1", target_port="types"))
    recipe = project.recipe.changed(epochs=15, learning_rate=0.005)
    save_project(project.replace(recipe=recipe), Path("p.layerloom"))
    scores = cli("train", "p.layerloom", "--out", "run", "--json").json["metrics"]
    assert scores["test"]["hits_at_10"] > 0.7 > 0.3 > scores["baseline"]["hits_at_10"]
    dataset = load_dataset(project.data)
    head, relation, tail = min(named_links(dataset, dataset.splits.test))
    asked = [[head, relation, "?"], ["", relation, tail], ["nobody", relation, ""], TRIPLES[0]]
    cli("export", "run", "--format", "python", "--out", "model")
    assert f"all {len(TRIPLES)} links" in Path("model/README.md").read_text(encoding="utf-8")
    path.rename("moved.csv")
    rows = predicted(write_csv(Path("asked.csv"), [HEADER, *asked]))
    assert [[row[name] for name in HEADER] for row in rows] == asked
    assert [bool(row["prediction"]) for row in rows] == [True, True, False, True]
    assert [bool(row["rank"]) for row in rows] == [False, False, False, True]
    assert [head, relation, rows[0]["prediction"]] not in TRIPLES
    (alone,) = predicted(write_csv(Path("alone.txt"), [[head, relation]], delimiter="\t"))
    assert alone["prediction"] == rows[0]["prediction"]
    assert float(alone["probability"]) == pytest.approx(float(rows[0]["probability"]), rel=1e-3)
    run_without_layerloom(
        Path("model"),
        *["predict.py", "../asked.csv", "--out", "../theirs.csv"],
        then=["train.py", "../moved.csv", "--epochs", "1"],
    )
    assert read_csv("theirs.csv") == rows


def test_held_out_links_carry_no_messages_and_training_is_not_told_of_them(
    fit, predicted, tmp_path
):
    folder = write_built_in(GeneratedOrigin(pattern="communities", samples=200, noise=0), tmp_path)
    assert fit(folder, "--task", "link", "--target", "topic", epochs=15)["test"]["auc"] > 0.75
    project = load_project(Path("p.layerloom"))
    dataset = load_dataset(project.data)
    pairs = [set(map(tuple, dataset.fields["link"][each, ::2].tolist())) for each in dataset.splits]
    batching = batching_for(build_network(project).signature, dataset.fields)
    batch = batching.batch(dataset.splits.train)
    assert set(map(tuple, batch["edges"].T.tolist())) == pairs[0]
    assert not pairs[0] & (pairs[1] | pairs[2])
    rows, nodes = batch["output"].nonzero()
    marked = {(a, b) for a, b in zip(batch["index"][rows], nodes, strict=True) if a != b}
    assert marked == pairs[0]
    missing = [(int(row["source"]), int(row["prediction"])) for row in predicted(folder)]
    assert len(missing) == 200 and not set(missing) & set.union(*pairs)
    assert np.mean([a % 4 == b % 4 and a != b for a, b in missing]) > 0.8


def test_a_random_graphs_links_score_at_chance(fit, tmp_path):
    edges = np.random.default_rng(0).integers(0, 300, (1500, 2)).tolist()
    lines = "".join(f"{a} {b}\n{b} {a}\n" for a, b in edges)
    (path := tmp_path / "g.txt").write_text(f"# A random graph\n{lines}", encoding="utf-8")
    scores = fit(path, "--set", "graph.ends=one kind", epochs=5)
    assert scores["test"]["auc"] == pytest.approx(0.5, abs=0.06)


def test_random_links_between_two_sides_score_at_chance(fit, tmp_path):
    pairs = np.random.default_rng(0).integers(0, 150, (1500, 2)).tolist()
    rows = [["user", "film"], *([f"u{a}", f"f{b}"] for a, b in pairs)]
    scores = fit(write_csv(tmp_path / "likes.csv", rows), "--task", "link", epochs=20)
    assert scores["test"]["auc"] == pytest.approx(0.5, abs=0.06)


def test_real_triples():
    dataset = load_dataset(data_at(shared("knowledge_graphs/umls")))
    assert list(map(len, dataset.splits)) == [2 * 5216, 2 * 652, 2 * 661]


def test_a_directed_link_is_held_out_with_its_reverse(tmp_path):
    pairs = np.random.default_rng(0).integers(0, 40, (200, 2)).tolist()
    rows = [[f"n{a}", f"n{b}"] for pair in pairs for a, b in (pair, pair[::-1])]
    path = write_csv(tmp_path / "edges.csv", [["source", "target"], *rows])
    dataset = load_dataset(with_typed(data_at(path), ["graph.directed=yes"]))
    for part, share in zip(dataset.splits, (0.7, 0.15, 0.15), strict=True):
        links = named_links(dataset, part)
        assert links == {each[::-1] for each in links}
        assert len(part) / sum(map(len, dataset.splits)) == pytest.approx(share, abs=0.02)


def test_pairs_that_are_marked_as_no_link_are_asked_about(tmp_path):
    pairs = np.random.default_rng(0).integers(0, 40, (200, 2)).tolist()
    rows = [[f"n{a}", f"n{b}", n % 2] for n, (a, b) in enumerate(pairs)]
    settings = data_at(write_csv(tmp_path / "pairs.csv", [["source", "target", "label"], *rows]))
    (question,) = load_dataset(settings).questions
    again = load_dataset(answered(settings, question, "Every row"))
    assert again.kind.name == "link" and not again.questions


def test_numbered_users_are_not_the_films_of_those_numbers(cli, predicted, tmp_path):
    # Each user likes a third of the films, and two like the film of their own number.
    random = np.random.default_rng(0)
    pairs = [[u, f] for u in range(60) for f in range(60) if (f - u) % 3 == 1 or f == u < 2]
    pairs = [each for each in pairs if random.random() < 0.7 or each[0] == each[1]]
    path = write_csv(tmp_path / "likes.csv", [["user", "film"], *pairs])
    settings = data_at(path).replace(task="link")
    (question,) = load_dataset(settings).questions
    assert question.blocks and "'user'" in question
    assert len(load_dataset(answered(settings, question, "Yes")).fields["nodes"]) == 60
    dataset = load_dataset(answered(settings, question, "No"))
    link = dataset.encoding.fields["link"]
    found = {frozenset((link.nodes[h], link.nodes[t])) for h, _, t in dataset.fields["link"]}
    assert found == {frozenset((f"user {u}", f"film {f}")) for u, f in pairs}
    cli("new", "p.layerloom", "--data", path, "--task", "link", *question.answers[1].options)
    cli("train", "p.layerloom", "--out", "run")
    asked = [["user", "film"], [5, "?"], ["?", 5], ["user 5", "?"], [99, "?"]]
    answers = [row["prediction"] for row in predicted(write_csv(Path("asked.csv"), asked))]
    assert answers[0] in [f"film {n}" for n in range(0, 60, 3)] and answers[2] == answers[0]
    assert answers[1] in [f"user {n}" for n in range(1, 60, 3)] and not answers[3]


def test_a_last_column_of_numbers_may_be_the_relation(tmp_path):
    rows = np.random.default_rng(0).integers(0, [40, 40, 4], (300, 3)).tolist()
    settings = data_at(write_csv(tmp_path / "t.csv", [["head", "tail", "code"], *rows]))
    (question,) = load_dataset(settings).questions
    dataset = load_dataset(answered(settings, question, "relation"))
    assert named_links(dataset, slice(None)) == {(str(h), str(r), str(t)) for h, t, r in rows}
    assert not dataset.questions and not load_dataset(answered(settings, question, "out")).questions


@pytest.mark.parametrize("back", [{"friend": "friend"}, {"parent": "child"}])
def test_a_fact_that_is_listed_from_both_ends_is_held_out_whole(tmp_path, back):
    pairs = np.random.default_rng(0).integers(0, 60, (400, 2)).tolist()
    ((there, again),) = back.items()
    rows = [[f"n{a}", there, f"n{b}"] for a, b in pairs[:200]]
    rows += [[tail, again, head] for head, _, tail in rows]
    rows += [[f"n{a}", "owes", f"n{b}"] for a, b in pairs[200:]]
    dataset = load_dataset(data_at(write_csv(tmp_path / "t.csv", [HEADER, *rows])))
    for part in dataset.splits:
        links = {(h, r, t) for h, r, t in named_links(dataset, part) if h != t}
        forwards = {(h, t) for h, r, t in links if r == there}
        assert forwards and forwards == {(t, h) for h, r, t in links if r == again}


def test_typed_edges_without_a_direction_hold_both_ways(tmp_path):
    pairs = np.random.default_rng(0).integers(0, 40, (200, 2)).tolist()
    rows = [(f"n{a}", "xy"[n % 2], f"n{b}") for n, (a, b) in enumerate(pairs) if a != b]
    path = write_csv(tmp_path / "t.csv", [HEADER, *rows])
    dataset = load_dataset(with_typed(data_at(path), ["graph.directed=no"]))
    assert named_links(dataset, slice(None)) == {*rows, *(each[::-1] for each in rows)}
    tested = named_links(dataset, dataset.splits.test)
    assert tested == {each[::-1] for each in tested}


def test_a_number_beside_two_names_may_be_the_target_or_a_weight(tmp_path):
    random = np.random.default_rng(0)
    rows = [[f"n{a}", f"n{b}", random.normal()] for a, b in random.integers(0, 30, (300, 2))]
    path = write_csv(tmp_path / "t.csv", [["solute", "solvent", "logS"], *rows])
    settings = new_project(None, path).data
    (question,) = load_dataset(settings).questions
    assert question.blocks
    assert load_dataset(answered(settings, question, "Predict")).schema.fields[-1].name == "logS"
    linked = load_dataset(answered(settings, question, "links"))
    assert linked.kind.name == "link" and not linked.questions
    weighted = write_csv(tmp_path / "w.csv", [["one", "other", "weight"], *rows])
    assert not load_dataset(data_at(weighted)).questions
