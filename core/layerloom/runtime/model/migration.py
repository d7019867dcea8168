"""An encoding of format 1, which stored no reading, as one that does.

It left decimal marks and durations to each file, so they stay unstated here.
"""

from typing import Any

from ..kinds.table.spelling import label_key

# Each encoder's new name, and the kind of data that it shows as an input.
_ENCODERS = {
    "columns": ("table.columns", ""),
    "embedded": ("table.embedded", ""),
    "class": ("table.class", ""),
    "row series": ("recordings.row", "recordings"),
    "recording": ("recordings.windows", "recordings"),
    "image": ("image.image", "image"),
    "mask": ("image.mask", ""),
    "text": ("text.column", ""),
    "characters": ("text.characters", "text"),
    "window": ("series.past", "series"),
    "future": ("series.future", ""),
    "nodes": ("graph.nodes", "graph"),
}
_FORMATS = [
    "aligned",
    "arff",
    "arrays",
    "database",
    "folders",
    "irregular",
    "many_files",
    "workbook",
]  # It named none.
_MASK_WORDS = r"masks?|labels?|seg|segmentations?|annotations?|trimaps?|gt|ground_?truth"
MASKS_BY_WORDS = {
    "masks": rf"(?i)(^|[/_.-])({_MASK_WORDS})(?=$|[/_.-])",
    "apart": rf"(?i)(^|[/_.-])({_MASK_WORDS}|images?|imgs?|photos?)(?=$|[/_.-])",
}


def from_format_1(state: dict[str, Any]) -> dict[str, Any]:
    choices, targets, fields = state["choices"], state["targets"], state["fields"]
    columns: dict[str, dict[str, Any]] = {name: {"role": "ignore"} for name in state["columns"]}
    for name in [state["identifier"], *(targets["by"] if targets["method"] == "group" else ())]:
        if name in columns:
            columns[name]["role"] = "identifier"
    for encoder in fields.values():
        for name, syntax in _syntaxes(encoder).items():
            if name in columns or encoder["kind"] == "nodes":
                columns.setdefault(name, {}).update(syntax)
    codes = [] if choices["missing"] == "none" else choices["missing"].replace(", ", " ").split()
    for name, syntax in columns.items():
        found = [*codes, *map(repr, choices.get("marks", {}).get(name, ()))]
        syntax["missing"] = syntax.get("missing", []) + found
        syntax["is_target"] = name in targets["classes"] + targets["numbers"]
        syntax |= {"duration": "", "decimal": choices["decimal"], "day_first": choices["day_first"]}
    kinds = (_ENCODERS[each["kind"]][1] for each in fields.values())
    reading = {name: choices[name] for name in ("encoding", "sheet", "delimiter", "axes")} | {
        "kind": next(filter(None, kinds), "table"),
        "columns": columns,
        "formats": _FORMATS,
        "files": _files(state),
    }
    kept = {name: state[name] for name in ("targets", "input_count", "identifier", "augmentation")}
    fields = {name: _encoder(each, targets) for name, each in fields.items()}
    return kept | {"fields": fields, "reading": reading}


def _files(state: dict[str, Any]) -> dict[str, Any]:
    """Enough to predict. What the paths say is `unstated` until the training data is read again."""
    choices, kinds = state["choices"], {each["kind"] for each in state["fields"].values()}
    if "image" in kinds:
        anywhere = [[0, place] for place in (*range(12), *range(-1, -13, -1))]
        joins = {choices["image_column"]: anywhere} if choices["image_column"] else {}
        masks = {} if joins else MASKS_BY_WORDS
        folder = choices["image_folder"]
        return {"unstated": True, "joins": joins, "masks": masks, "image_folder": folder}
    if state["identifier"] != "file" or "file" in state["columns"]:
        return {}
    sheets = ["label", "meta", "index", "annotation", "target", "class"]
    return {"unstated": True, "paths": {}, "sheets": sheets, "documents": "text" in kinds}


def _syntaxes(encoder: dict[str, Any]) -> dict[str, dict[str, Any]]:
    if encoder["kind"] == "text":
        return {encoder["column"]: {"role": "text", "merges": False}}
    if encoder["kind"] == "class":
        return {encoder["column"]: _of_labels("category", encoder["classes"])}
    role = "embedded" if encoder["kind"] == "embedded" else "category"
    return {
        each["name"]: _of_labels(role, each["categories"])
        if each["categories"] is not None
        else {"role": "date" if each["date_parts"] else "number", "missing": each["gap_words"]}
        for each in encoder.get("columns", ())
    }


def _of_labels(role: str, labels: list[str]) -> dict[str, Any]:
    return {"role": role, "merges": len(set(map(label_key, labels))) == len(labels)}


def _encoder(encoder: dict[str, Any], targets: dict[str, Any]) -> dict[str, Any]:
    moved = encoder | {"kind": _ENCODERS[encoder["kind"]][0]}
    if "columns" in encoder:
        moved["columns"] = [
            {name: value for name, value in each.items() if name != "gap_words"}
            for each in encoder["columns"]
        ]
    if encoder["kind"] == "recording":
        moved["breaks"] = targets["classes"]
    return moved


def with_holds(signature: dict[str, Any]) -> dict[str, Any]:
    return signature | {
        side: [
            each | {"holds": holds_by_shape(each, each["field"], role)} for each in signature[side]
        ]
        for side, role in (("inputs", "input"), ("outputs", "target"))
    }


def holds_by_shape(stored: dict[str, Any], name: str, role: str) -> str:
    """What a field holds if it does not say: one that was typed in, or saved in format 1."""
    rank, layout = len(stored["shape"]), stored["layout"]
    if stored["vocabulary"]:
        return "category" if name.startswith("categories") and not stored.get("padded") else "text"
    if stored["classes"]:
        return {0: "category", 1: "text"}.get(rank, "mask")
    if layout == "nodes" and role == "input":
        return "graph"
    return "series" if layout == "steps" else "image" if rank >= 3 else "numbers"
