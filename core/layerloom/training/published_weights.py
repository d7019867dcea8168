"""Published weights under the ids of the nodes that draw them, where their own names differ."""

import math
import re
from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from torch.nn import functional

Weights = Mapping[str, Tensor]

_GRID = "grid_places.weight"


def as_drawn(weights: Weights) -> dict[str, Tensor]:
    """Unchanged, unless they are of a family that is known here."""
    for telltale, convert in _FAMILIES.items():
        if found := next((name for name in weights if name.endswith(telltale)), None):
            # A file with a head puts the rest under a name such as "bert.".
            return convert(within(weights, found.removesuffix(telltale)))
    return dict(weights)


def within(weights: Weights, prefix: str) -> dict[str, Tensor]:
    return {n.removeprefix(prefix): each for n, each in weights.items() if n.startswith(prefix)}


def renamed(weights: Weights, names: Mapping[str, str]) -> dict[str, Tensor]:
    """The tensors of the layers that `names` has a new name for."""
    return {
        f"{new}.{name}": tensor
        for old, new in names.items()
        for name, tensor in within(weights, f"{old}.").items()
    }


def joined_attention(weights: Weights, old: str, new: str) -> dict[str, Tensor]:
    """torch keeps the query's, the key's and the value's projections as one."""
    return {
        f"{new}.in_proj_{kind}": torch.cat(
            [weights[f"{old}.{part}.{kind}"] for part in ("query", "key", "value")]
        )
        for kind in ("weight", "bias")
    }


def _bert(published: Weights) -> dict[str, Tensor]:
    weights = {
        re.sub(r"gamma$", "weight", re.sub(r"beta$", "bias", name)): each
        for name, each in published.items()
    }
    words, places, kinds = (
        weights[f"embeddings.{name}_embeddings.weight"]
        for name in ("word", "position", "token_type")
    )
    drawn = renamed(weights, {"embeddings.LayerNorm": "encoder.norm"})
    # Our token 0 is padding, so each of theirs is one higher.
    drawn["encoder.pieces.weight"] = torch.cat([torch.zeros_like(words[:1]), words])
    drawn["encoder.places.weight"] = places + kinds[0]  # A lone text is all of the first kind.
    names = {
        "attention.output.dense": "attention.out_proj",
        "attention.output.LayerNorm": "norm1",
        "intermediate.dense": "widen",
        "output.dense": "narrow",
        "output.LayerNorm": "norm2",
    }
    depth = 0
    while layer := within(weights, f"encoder.layer.{depth}."):
        parts = renamed(layer, names) | joined_attention(layer, "attention.self", "attention")
        depth += 1
        drawn |= {f"encoder.layer{depth}.{name}": each for name, each in parts.items()}
    return drawn


def _dinov2(weights: Weights) -> dict[str, Tensor]:
    names = {"embeddings.patch_embeddings.projection": "embedding.project", "layernorm": "norm"}
    drawn, places = renamed(weights, names), weights["embeddings.position_embeddings"][0]
    drawn["embedding.class_token.weight"] = weights["embeddings.cls_token"][0] + places[:1]
    side = math.isqrt(len(places) - 1)
    drawn[f"embedding.{_GRID}"] = places[1:].T.unflatten(1, (side, side))
    names = {
        "norm1": "norm1",
        "attention.output.dense": "attention.out_proj",
        "norm2": "norm2",
        "mlp.fc1": "widen",
        "mlp.fc2": "narrow",
    }
    depth = 0
    while layer := within(weights, f"encoder.layer.{depth}."):
        parts = renamed(layer, names) | joined_attention(layer, "attention.attention", "attention")
        parts |= {f"gain{n}.weight": layer[f"layer_scale{n}.lambda1"][None] for n in (1, 2)}
        stage, number = divmod(depth, 3)
        drawn |= {f"stage{stage + 1}.layer{number + 1}.{n}": each for n, each in parts.items()}
        depth += 1
    return drawn


def with_grids_resized(weights: Weights, shapes: Mapping[str, torch.Size]) -> dict[str, Tensor]:
    """A vision transformer's places are interpolated to suit images of another size."""
    resized = dict(weights)
    for name in (name for name in weights if name.endswith(_GRID) and name in shapes):
        if weights[name].dim() == len(shapes[name]) == 3:
            grid = weights[name][None].float()
            resized[name] = functional.interpolate(grid, shapes[name][1:], mode="bicubic")[0]
    return resized


# By a tensor that only that family has.
_FAMILIES: dict[str, Callable[[Weights], dict[str, Tensor]]] = {
    "embeddings.token_type_embeddings.weight": _bert,
    "encoder.layer.0.layer_scale1.lambda1": _dinov2,
}
