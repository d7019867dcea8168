"""Runs side by side, and what differs between two of them. No torch."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from layerloom.figures.kinds import Table
from layerloom.layers.blocks import layers_of
from layerloom.project.document import Project
from layerloom.project.graph import NOTE, Graph
from layerloom.results.wording import (
    format_duration,
    format_score,
    format_setting,
    metric_label,
    scored_part,
)
from layerloom.runs.folder import Run
from layerloom.runs.history import leading_metric
from layerloom.runtime.base.errors import UserError

SUMMARY_HEADER = ["run", "score", "loss", "epochs", "time", "status", "started", "title"]
_ABSENT = "–"


@dataclass(frozen=True)
class Summary:
    name: str
    title: str = ""
    status: str = "damaged"
    started: datetime | None = None
    epochs: int = 0
    seconds: float = 0.0
    metric: str = ""  # the leading one, on the last split that was scored
    score: float | None = None
    loss: float | None = None

    def sort_keys(self) -> list[Any]:
        """One for each cell."""
        stem = self.name.rstrip("0123456789")
        name = stem.casefold(), int(self.name.removeprefix(stem) or 0)
        scores = (-math.inf if each is None else each for each in (self.score, self.loss))
        started = self.started.timestamp() if self.started else 0
        return [name, *scores, self.epochs, self.seconds, self.status, started, self.title]

    def cells(self) -> list[str]:
        return [
            self.name,
            f"{format_score(self.metric, self.score)} {metric_label(self.metric)}"
            if self.metric
            else "",
            format_score("loss", self.loss) if self.metric else "",
            str(self.epochs),
            format_duration(round(self.seconds, 1)),
            self.status,
            f"{self.started:%d %b %H:%M}" if self.started else "",
            self.title,
        ]


def summarise(run: Run) -> Summary:
    try:
        report, title = run.report(), run.project().title
    except (UserError, OSError):
        return Summary(run.folder.name)
    scores = report.metrics[scored_part(report)] if report.metrics else {}
    metric = leading_metric(list(scores))
    return Summary(
        name=run.folder.name,
        title=title,
        status=report.status,
        started=report.started,
        epochs=report.epochs,
        seconds=report.seconds,
        metric=metric if scores else "",
        score=scores.get(metric),
        loss=scores.get("loss"),
    )


def differences(first: Run, second: Run) -> Table:
    ours, theirs = (dict(_facts(run)) for run in (first, second))
    rows = [
        [name, ours.get(name, _ABSENT), theirs.get(name, _ABSENT)]
        for name in ours | theirs
        # A node that only one run has is one difference, not one for each of its settings.
        if ours.get(name) != theirs.get(name) and _is_comparable(name, ours, theirs)
    ]
    caption = "" if rows else "The two have the same network, data and settings."
    return Table("Differences", caption, ["", first.folder.name, second.folder.name], rows)


def _is_comparable(name: str, ours: dict[str, str], theirs: dict[str, str]) -> bool:
    node = name.rpartition(": ")[0]
    return (node in ours) == (node in theirs)


def _facts(run: Run) -> Iterator[tuple[str, str]]:
    project, report = run.project(), run.report()
    yield from _graph_facts(project, project.graph, "")
    for name, block in project.blocks.items():
        yield from _graph_facts(project, block.graph, f"{name}/")
    for name, setting in project.recipe.described().items():
        yield f"Training: {setting.label.lower()}", format_setting(getattr(project.recipe, name))
    yield from _flattened("Data:", project.data.model_dump(mode="json") if project.data else {})
    yield "Data: fingerprint", report.data  # The same file may have changed between them.
    for number, (epoch, rate) in enumerate(report.rate_changes, 1):
        yield f"Training: rate change {number}", f"{rate:g} in epoch {epoch:.3g}"
    others = {
        "starts from": project.start_from,
        "continues": report.continues,
        "threshold": report.threshold,
    }
    yield from _flattened("Run:", {k: v for k, v in others.items() if v} | dict(report.plan))


def _graph_facts(project: Project, graph: Graph, prefix: str) -> Iterator[tuple[str, str]]:
    layers, nodes = layers_of(project), graph.by_id()
    for node in graph.nodes:
        if node.type == NOTE:
            continue
        name, layer = prefix + node.name, layers.get(node.type)
        yield name, (layer.title if layer else node.type) + (" (bypassed)" if node.bypassed else "")
        feeders = (nodes[wire.source].name for wire in graph.wires if wire.target == node.id)
        yield f"{name}: fed by", ", ".join(feeders)
        for key, setting in layer.described().items() if layer else ():
            value = node.settings.get(key, setting.default)
            yield f"{name}: {setting.label.lower()}", format_setting(value)


def _flattened(prefix: str, values: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _flattened(f"{prefix} {key}", value)
        else:
            yield f"{prefix} {key}", format_setting(value)
