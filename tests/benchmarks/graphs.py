"""Molecules, links and a large graph, with the defaults of `new --data`."""

import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from tests.benchmarks.common import layerloom, parser
from tests.benchmarks.sound import cpu_seconds
from tests.helpers import SHARED, read_csv, write_csv


def score(title, folder, metric, seeds, *options, with_rival=True):
    found, seconds = [], 0
    for seed in range(seeds):
        project, run = folder / "p.layerloom", Path(tempfile.mkdtemp(dir=folder), "run")
        started = cpu_seconds()
        layerloom("new", project, "--force", *options, "--set", f"split.seed={seed}")
        scores = layerloom("train", project, "--out", run, "--json")["metrics"]
        seconds += cpu_seconds() - started
        if with_rival:
            scores = layerloom("results", run, "--json")["metrics"]
        found.append([scores[each][metric] for each in ("test", "classical") if each in scores])
    for name, values in zip(("network", "classical"), np.transpose(found), strict=False):
        print(f"{title}, {name}: {metric} {values.mean():.3f} {values.round(3)}")
    print(f"{title}: {seconds / seeds:.0f} CPU seconds a run", flush=True)


def only(name, target, folder):
    rows = [[row["smiles"], row[target]] for row in read_csv(SHARED / "molecules" / name)]
    return "--data", write_csv(folder / name, [["smiles", "y"], *rows])


def esol_in(folder):
    return only("ESOL_delaney-processed.csv", "measured log solubility in mols per litre", folder)


def esol(folder):
    score("ESOL", folder, "rmse", 5, *esol_in(folder))


def bbbp(folder):
    score("BBBP", folder, "auc", 5, *only("BBBP.csv", "p_np", folder), "--split-by", "scaffold")


def links(folder):
    score("UMLS", folder, "mrr", 1, "--data", SHARED / "knowledge_graphs/umls")
    score("Cora", folder, "auc", 1, "--data", SHARED / "graphs/cora", "--task", "link")
    score("Cora's edges alone", folder, "auc", 1, "--data", SHARED / "graphs/cora/edges.csv")


def large(folder, count=1_000_000):
    """Four communities, with ten edges to a node and 16 features that give a weak hint."""
    random, label = np.random.default_rng(0), np.arange(count) % 4
    features = random.normal(size=(count, 16)) + 0.5 * (np.arange(16) % 4 == label[:, None])
    source, target = random.integers(count, size=(2, 10 * count))
    target = np.where(random.random(len(target)) < 0.7, target - target % 4 + label[source], target)
    tables = {
        "nodes": ([np.arange(count), label, *features.T], ["id", "label", *"abcdefghijklmnop"]),
        "edges": ([source, target], ["source", "target"]),
    }
    (data := folder / "large").mkdir()
    for name, (columns, names) in tables.items():
        formats = ["%d", "%d", *["%.2f"] * (len(names) - 2)]
        options = {"delimiter": ",", "header": ",".join(names), "comments": ""}
        np.savetxt(data / f"{name}.csv", np.transpose(columns), formats, **options)
    score("A million nodes", folder, "accuracy", 1, "--data", data, with_rival=False)
    print(f"At most {resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1e6:.1f} GB")


def speed(folder, epochs=40):
    """Training steps as a run plans them, beside the same network in torch_geometric's loop."""
    import torch
    import torch_geometric.nn as gnn
    from torch_geometric.data import Data
    from torch_geometric.loader import DataLoader

    from layerloom.runtime.fit.splits import batch_sizes, epoch_order
    from layerloom.training.fast.fused import make_optimiser
    from layerloom.training.steps import make_step
    from layerloom.workflows.sessions import open_session
    from layerloom.workflows.starting import new_project

    project = new_project(None, esol_in(folder)[1])
    session, size = open_session(project, "cpu"), project.recipe.batch_size
    network, plan, rows = session.network, session.plan, session.dataset.splits.train
    optimiser = make_optimiser(network.module.parameters(), dict(project.recipe))
    step = make_step(network, optimiser, plan)

    def ours(epoch):
        for batch in session.batches.each(
            epoch_order(rows, 0, epoch), batch_sizes(len(rows), size)
        ):
            step(batch)

    each = (session.batch(row) for row in rows[:, None])
    graphs = [Data(b["atoms"], b["edges"], b["bonds"], b["output"]) for b in each]
    first, linear = torch.nn.Linear(graphs[0].x.shape[1], 64), torch.nn.Linear
    layers = [gnn.GINEConv(gnn.MLP([64, 64, 64], norm=None), edge_dim=8) for _ in range(3)]
    head = torch.nn.Sequential(linear(128, 128), torch.nn.ReLU(), linear(128, 1))
    adam = torch.optim.AdamW(torch.nn.ModuleList([first, *layers, head]).parameters())
    loader = DataLoader(graphs, size, shuffle=True)

    def theirs(epoch):
        for batch in loader:
            x = first(batch.x)
            for layer in layers:
                x = x + layer(x, batch.edge_index, batch.edge_attr).relu()
            pools = gnn.global_add_pool(x, batch.batch) / 10, gnn.global_mean_pool(x, batch.batch)
            answers = head(torch.cat(pools, dim=1))
            adam.zero_grad()
            torch.nn.functional.l1_loss(answers, batch.y).backward()
            adam.step()

    seconds = {ours: [], theirs: []}
    for epoch in range(epochs):
        for side, times in seconds.items():
            started = time.perf_counter()
            side(epoch)
            times.append(time.perf_counter() - started)
    own, other = (len(rows) / np.median(each) for each in seconds.values())
    print(f"Molecules a second: {own:,.0f} against {other:,.0f}, {own / other:.2f} times")


PARTS = {each.__name__: each for each in (esol, bbbp, links, large, speed)}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.parse_args().parts:
            PARTS[part](Path(scratch))
