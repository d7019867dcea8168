"""The network to start from, by what a graph's nodes and edges have."""

from layerloom.data.dataset import Dataset
from layerloom.data.suggestions import ANSWER, Part, Suggestion, recipe_for
from layerloom.project.recipe import Recipe

# The layer that reads each kind of value on the edges.
_LAYERS = {"": "gcn", "edge weights": "gcn", "edge types": "rgcn", "edge features": "gine"}


def network_for(dataset: Dataset) -> Suggestion:
    nodes, *others = dataset.schema.fields
    on_edges = next((each.holds for each in others if each.layout == "edges"), "")
    is_one = dataset.schema.graph_task == "nodes"
    if dataset.schema.graph_task == "neighbourhoods":
        return _for_neighbourhoods(dataset, _LAYERS[on_edges] if on_edges else "sage")
    if not (on_edges or nodes.vocabulary):
        return Suggestion("gcn" if is_one else "gin", keeps_recipe=True)
    passing: list[Part] = [(_LAYERS[on_edges], {"units": 32}), "relu"]
    if not is_one:
        parts = [
            *passing * 3,
            "graph_pool",
            "batch_norm",
            ("linear", {"units": 32}),
            "relu",
            *ANSWER,
        ]
        return Suggestion(parts=parts, recipe=recipe_for(dataset, 2000, (10, 100), (16, 128)))
    dropout: Part = "dropout", {"rate": 0.5 if nodes.vocabulary else 0.2}
    front: list[Part] = [("lookup", {"features": 32}), dropout] if nodes.vocabulary else []
    recipe = Recipe(
        epochs=200, batch_size="all", optimiser="adam", learning_rate=0.01, schedule="constant",
        weight_decay=0.0005,
    )  # fmt: skip
    return Suggestion(parts=[*front, *passing, *passing, dropout, *ANSWER], recipe=recipe)


def _for_neighbourhoods(dataset: Dataset, layer: str) -> Suggestion:
    nodes = dataset.schema.fields[0]
    passing: list[Part] = [(layer, {"units": 32}), "relu"]
    front: list[Part] = [("lookup", {"features": 16})] if nodes.vocabulary else []
    parts = [*front, *passing * len(dataset.fields[f"{nodes.name}.sampled"]), *ANSWER]
    recipe = recipe_for(dataset, 1000, (1, 30), (64, 512), learning_rate=0.01)
    return Suggestion(parts=parts, recipe=recipe)
