"""A tag for each word of each sentence, such as its part of speech or the name that it is in."""

import os
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from layerloom.data.dataset import ColumnReading, Dataset
from layerloom.data.found import Found
from layerloom.data.kinds.base import Draft, Kind
from layerloom.data.kinds.tagging.columns import MOST_TAGS, chosen_column, tag_notes
from layerloom.data.kinds.tagging.parts import chosen_parts
from layerloom.data.kinds.text.fitting import common_tokens, least_samples
from layerloom.data.kinds.text.networks import prose_in
from layerloom.data.kinds.text.pretrained import EncoderFolder, language_of
from layerloom.data.splitting import split_with_copies, with_rule
from layerloom.data.suggestions import ANSWER, Part, Suggestion, recipe_for
from layerloom.project.data_settings import Task, TextOptions
from layerloom.project.schema import Schema
from layerloom.runtime.base.errors import Caution, UserError, listed
from layerloom.runtime.base.folders import ending_in
from layerloom.runtime.kinds.pieces.encoders import WordPiecesEncoder
from layerloom.runtime.kinds.tagging.conll import SUFFIXES, Conll
from layerloom.runtime.kinds.tagging.encoders import TagsEncoder, WordsEncoder, form_of
from layerloom.runtime.kinds.tagging.opening import read_files
from layerloom.runtime.kinds.tagging.sentences import WORDS, Sentences
from layerloom.runtime.model.encoding import Encoder

_SHORTEST, _LONGEST = 8, 256
# A sentence encoder's last layers give up what each word is for what the whole means.
_LAYERS_KEPT = 2 / 3
_HEAD: list[Part] = [
    ("dropout", {"rate": 0.3}),
    ("lstm", {"units": 96, "bidirectional": True, "gives": "every step"}),
    ("dropout", {"rate": 0.3}),
    *ANSWER,
]


class TaggedSentences(Kind):
    name, rank, task, has_encoding = "tagging", 4, "tag", True

    def recognises(self, found: Found) -> bool:
        if found.settings.task != "auto":
            return found.settings.task == "tag"
        names = os.listdir(found.path) if found.path.is_dir() else [found.path.name]
        stems = {Path(each).stem for each in ending_in(names, SUFFIXES)}
        return 2 * sum(Path(each).stem in stems for each in names) >= len(names) > 0

    def noun_for(self, schema: Schema) -> str | None:
        return "words with tags" if schema.fields[-1].holds == "tags" else None

    def read(self, found: Found) -> Draft:
        settings, options = found.settings, found.settings.text
        files = read_files(found.path, found.reader.reading.encoding)
        target, index, on_columns = chosen_column(files, settings)
        names = [each.path.relative_to(found.path).as_posix() for each in files]
        parts, on_parts = chosen_parts(names, settings)
        rules = {"tags": [target, index], "parts": parts}
        steps = _steps(files, options)
        reading = replace(found.reader.reading, files=rules)
        source = Sentences(found.path, files, reading, steps, tagged=True)
        source.notes += [*_unused(found, files), *on_parts, *on_columns, *tag_notes(source.tags)]
        readings = [ColumnReading(WORDS, "text"), ColumnReading(target, "text", is_target=True)]
        readings += [ColumnReading(name, "ignore") for name in source.columns[2:]]
        targets = with_rule(source, readings, settings)
        splits, targets = split_with_copies(source, targets, readings, settings)
        words = [source.words[row] for row in splits.train]

        def fitted(unit: str, steps_of: str) -> WordsEncoder:
            forms = [[form_of(word, unit) for word in each] for each in words]
            known = common_tokens(forms, least_samples(splits.train, options))
            language = "" if steps_of else language_of([w for each in forms for w in each])
            return WordsEncoder(WORDS, steps.length, unit, known, language, steps_of)

        inputs: dict[str, Encoder] = {WORDS: steps, "shapes": fitted("shape", WORDS)}
        if not options.tokeniser:
            inputs |= {WORDS: fitted("word", ""), "endings": fitted("ending", WORDS)}
        outputs: dict[str, Encoder] = {
            target: TagsEncoder(target, steps.length, _classes(source, target))
        }
        return Draft(source, splits, targets, inputs, outputs, {source: readings}, rules)

    def suggest(self, dataset: Dataset) -> Suggestion:
        recipe = recipe_for(
            dataset, 850, (4, 30), (8, 32), learning_rate=0.008, weight_decay=0.05, by_length=True
        )
        prose = prose_in(dataset, _HEAD, recipe)
        return Suggestion(
            parts=[("embedding", {"features": 64, "spread": 0.1}), *_HEAD],
            recipe=recipe,
            prose=prose and replace(prose, layers_kept=_LAYERS_KEPT),
        )

    def tasks(self, dataset: Dataset) -> tuple[Task, ...]:
        return ("tag",)

    def roles(self, column: ColumnReading) -> list[str]:
        return [column.role]

    def option_groups(self, dataset: Dataset) -> dict[str, list[str]]:
        return {"text": ["unit"]}


KIND = TaggedSentences()


def _steps(files: list[Conll], options: TextOptions) -> WordsEncoder | WordPiecesEncoder:
    """Its length fits nearly all the sentences, whose parts are what is split."""
    steps: WordsEncoder | WordPiecesEncoder = WordsEncoder(WORDS, 0, "word", [])
    if options.tokeniser:
        steps = WordPiecesEncoder(**asdict(EncoderFolder.of(options.tokeniser).encoder(WORDS)))
    if options.length != "auto":
        return replace(steps, length=max(options.length, _SHORTEST))
    sentences = [each for file in files for each in file.column(file.word_column)]
    words = list({word for each in sentences for word in each})
    sizes = dict(zip(words, map(len, steps.tokens_of(words)), strict=True))
    usual = np.quantile([sum(map(sizes.__getitem__, each)) for each in sentences], 0.98)
    length = int(usual) + sum(map(len, steps.margins()))
    return replace(steps, length=min(max(length, _SHORTEST), _LONGEST))


def _classes(source: Sentences, target: str) -> list[str]:
    classes = sorted({tag for each in source.tags for tag in each})
    if not 2 <= len(classes) <= MOST_TAGS:
        raise UserError(
            f"{source.path}: tagging needs from 2 to {MOST_TAGS:,} different tags, and {target!r} "
            f"has {len(classes):,}, such as {listed(classes, 3)}."
        )
    return classes


def _unused(found: Found, files: list[Conll]) -> list[str]:
    read = {each.path for each in files}
    others = [name for name in found.names if found.path / name not in read]
    notes = [f"Not used: {listed(others, 6)}."] if others else []
    if lines := [line for each in files for line in each.doubtful]:
        notes.append(Caution(f"Read as comments, since they have no tag: {listed(lines, 3)}."))
    return notes
