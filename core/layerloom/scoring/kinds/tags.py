"""A tag for each word. Tags such as B-person and I-person mark names, which count as wholes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from layerloom.figures.kinds import Figure, Passage, Span
from layerloom.project.schema import DataField
from layerloom.runtime.kinds.tagging.sentences import Sentences
from layerloom.runtime.model.source import Array
from layerloom.scoring import charts
from layerloom.scoring.kinds.classes import Choice
from layerloom.scoring.metrics import Tally, share
from layerloom.scoring.target import Batch, Fitting, Metric, Outcome, Rival, Tensor, Tried

_OUTSIDE = "O"
# BIO, BIOES, BILOU and BMES, with the letter before the kind or after it.
_SPELLINGS = (
    re.compile(r"(?i)(?P<letter>[BIMELSU])(?:[-_](?P<kind>.+))?"),
    re.compile(r"(?i)(?P<kind>.+)[-_](?P<letter>[BIMELSU])"),
)
_SAME_AS = {"M": "I", "L": "E", "U": "S"}
_SENTENCES_SHOWN = 20


class Entities(NamedTuple):
    """An entry for each, which counts words from the first sentence's first."""

    starts: Array
    ends: Array
    kinds: Array


def meaning_of(tag: str) -> tuple[str, str] | None:
    """Its letter among B, I, O, E and S, and any kind of entity."""
    if tag.upper() == _OUTSIDE:
        return _OUTSIDE, ""
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(tag):
            letter = found["letter"].upper()
            return _SAME_AS.get(letter, letter), found["kind"] or ""
    return None


@dataclass(frozen=True)
class Scheme:
    tags: Sequence[str]

    @cached_property
    def strays(self) -> list[str]:
        """Among tags that mark entities, these count as O."""
        return [each for each in self.tags if not meaning_of(each)]

    @cached_property
    def marks_entities(self) -> bool:
        """The more strays, the more it takes, since a part of speech may be called O or V-I."""
        meanings = set(filter(None, map(meaning_of, self.tags)))
        letters = {letter for letter, _ in meanings}
        begun, inside = ({k for letter, k in meanings if k and letter == each} for each in "BI")
        if not self.strays:
            return bool(begun | inside) or _OUTSIDE in letters or letters == set("BIES")
        if 2 * len(self.strays) <= len(self.tags):
            return bool(begun) or len(inside) > len(self.strays) or letters >= set("BIO")
        return bool(begun & inside) and _OUTSIDE in letters

    @cached_property
    def kinds(self) -> list[str]:
        return sorted({kind for _, kind in self._parts} - {""})

    @cached_property
    def _parts(self) -> list[tuple[str, str]]:
        """Each tag's letter and kind. A tag that marks no entity stands for its word alone."""
        if not self.marks_entities:
            return [("S", each) for each in self.tags]
        found = [meaning_of(each) or (_OUTSIDE, "") for each in self.tags]
        names = {kind.casefold(): kind or "entity" for _, kind in found}
        return [(e, "" if e == _OUTSIDE else names[kind.casefold()]) for e, kind in found]

    def entities(self, tags: Array, sentences: Array | None = None) -> Entities:
        """As conlleval finds them, so an I- after an O begins one. `sentences` is for each word."""
        letters = np.array([letter for letter, _ in self._parts])[tags]
        numbers = {kind: n for n, kind in enumerate(self.kinds)}
        kinds = np.array([numbers.get(kind, -1) for _, kind in self._parts])[tags]
        goes_on = np.isin(letters[:-1], ["B", "I"]) & np.isin(letters[1:], ["I", "E"])
        goes_on &= np.diff(kinds) == 0
        if sentences is not None:
            goes_on &= np.diff(sentences) == 0
        starts = np.flatnonzero((kinds >= 0) & np.append(True, ~goes_on))
        ends = np.flatnonzero((kinds >= 0) & np.append(~goes_on, True)) + 1
        return Entities(starts, ends, kinds[starts])

    def passage(self, title: str, caption: str, lines: list[tuple[list[str], Array]]) -> Passage:
        """Each line is some words and their tags."""
        text, spans = "", []
        for words, tags in lines:
            edges = np.cumsum([len(text), *(len(each) + 1 for each in words)]).tolist()
            for start, end, kind in zip(*self.entities(tags), strict=True):
                spans.append(Span(edges[start], edges[end] - 1, self.kinds[kind], int(kind)))
            text += " ".join(words) + "\n"
        return Passage(title, caption, "", text.removesuffix("\n"), spans)


@dataclass(frozen=True, eq=False)
class Tagged(Outcome):
    """Both are samples × steps, and a step that is no word's has a truth of -1."""

    truth: Array
    chosen: Array
    scheme: Scheme

    @cached_property
    def counts(self) -> Array:
        """Samples × (true, chosen, hits) × kinds of entity."""
        is_word = self.truth >= 0
        sentences = np.nonzero(is_word)[0]
        true, chosen = (
            self.scheme.entities(each[is_word], sentences) for each in (self.truth, self.chosen)
        )
        _, one, other = np.intersect1d(true.starts, chosen.starts, return_indices=True)
        same = one[
            (true.ends[one] == chosen.ends[other]) & (true.kinds[one] == chosen.kinds[other])
        ]
        counts = np.zeros((len(self.truth), 3, len(self.scheme.kinds)), np.int64)
        for side, found in enumerate((true, chosen, Entities(*(each[same] for each in true)))):
            np.add.at(counts[:, side], (sentences[found.starts], found.kinds), 1)
        return counts

    @cached_property
    def _sums(self) -> Array:
        """For each sample: its words, those that are right, and its `counts` of all kinds."""
        words = (self.truth >= 0).sum(1), (self.truth == self.chosen).sum(1)
        return np.column_stack([*words, self.counts.sum(2)])

    @property
    def errors(self) -> Array:
        words, right = self._sums.T[:2]
        return share(words - right, words)

    def scores(self, weights: Array | None = None) -> dict[str, float]:
        words, right, true, chosen, hits = np.average(self._sums, 0, weights).tolist()
        f1 = {"f1": 2 * hits / (true + chosen or 1)} if self.scheme.marks_entities else {}
        return f1 | {"accuracy": right / (words or 1)}


class Tags(Choice[Tagged]):
    metrics: ClassVar = {
        name: Metric(label, is_share=True)
        for name, label in (("f1", "F1"), ("accuracy", "accuracy"))
    }
    baseline_name = "the commonest tag"

    @staticmethod
    def suits(field: DataField) -> bool:
        return field.holds == "tags"

    @cached_property
    def scheme(self) -> Scheme:
        return Scheme(self.output.classes)

    def summarise(self, result: Tensor, truth: Tensor, keep: bool) -> list[Tensor]:
        return [truth, result.argmax(1)]

    def outcome(self, parts: list[Array]) -> Tagged:
        return Tagged(parts[0], parts[1], self.scheme)

    def classical(self, fitting: Fitting) -> Rival:
        given = self.signature.inputs[0]
        tokens, truth = (fitting.batch[e.name].cpu().numpy() for e in (given, self.output))
        seen = np.tile(self.counts / self.counts.sum(), (given.vocabulary, 1))
        np.add.at(seen, (tokens[truth >= 0], truth[truth >= 0]), 1)

        def raw(batch: Batch) -> Array:
            counts = seen[batch[given.name].cpu().numpy()]
            return self._raw(counts / counts.sum(2, keepdims=True))

        return Rival("the commonest tag of each word", raw)

    def figures(self, outcome: Tagged) -> dict[str, Figure]:
        noun = "kind of entity" if self.scheme.marks_entities else "tag"
        tally = Tally(*outcome.counts.sum(0))
        return {"classes": charts.per_class(tally, self.scheme.kinds, noun)}

    def words(self, tokens: Array, truth: Array) -> list[str]:
        """One sample's, as the network reads them."""
        encoder: Any = self.encoding.inputs[0]
        parts = np.split(tokens[tokens > 0], np.flatnonzero(truth >= 0))[1:]
        return [encoder.spelled(each.tolist()).replace(" ", "") or "?" for each in parts]

    def columns(self, outcome: Tagged, samples: Array) -> dict[str, list[str]]:
        """The entities that only one side has, by the places of their words."""
        cells: dict[str, list[str]] = {"missed": [], "wrongly found": []}
        for truth, chosen in zip(outcome.truth[samples], outcome.chosen[samples], strict=True):
            true, found = (self._placed(each[truth >= 0]) for each in (truth, chosen))
            cells["missed"].append(", ".join(each for each in true if each not in found))
            cells["wrongly found"].append(", ".join(each for each in found if each not in true))
        return cells

    def _placed(self, tags: Array) -> list[str]:
        return [
            f"{self.scheme.kinds[kind]} at {start + 1}" + (f"–{end}" if end > start + 1 else "")
            for start, end, kind in zip(*self.scheme.entities(tags), strict=True)
        ]

    def describe(self, truth: Array) -> str:
        return ", ".join(self._placed(truth[truth >= 0])) or "no entity"

    def answer(self, tried: Tried) -> list[Figure]:
        source = tried.source
        assert isinstance(source, Sentences)
        rows = zip(source.words, source.edges, tried.values[:_SENTENCES_SHOWN], strict=False)
        lines = [(words, values.argmax(0)[edges[:-1]]) for words, edges, values in rows]
        part = f"The first {len(lines)} sentences. " if source.count > len(lines) else ""
        return [self.scheme.passage("Tags", part + " ".join(source.notes), lines)]
