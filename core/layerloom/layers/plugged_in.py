"""Layers from other packages."""

from importlib.metadata import EntryPoint

from layerloom.layers.base import LAYERS, Family


def add_layers(entry: EntryPoint) -> None:
    """Importing the entry point's module registers them. If any is at fault, none stays."""
    before = set(LAYERS)
    try:
        entry.load()
        for layer in (LAYERS[key] for key in LAYERS.keys() - before):
            has_family = isinstance(getattr(layer, "family", None), Family)
            if not (has_family and hasattr(layer, "title") and hasattr(layer, "formula")):
                raise ValueError(f"the layer {layer.key!r} needs a title, a family and a formula")
    except BaseException:
        for key in LAYERS.keys() - before:
            del LAYERS[key]
        raise
