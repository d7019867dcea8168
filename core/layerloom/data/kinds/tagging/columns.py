"""Which column holds the tags, and which of them are spelled unlike the rest."""

from collections import Counter
from itertools import chain

from layerloom.data.advice.notes import Guess, Question, answer
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import Caution, UserError, counted, listed
from layerloom.runtime.kinds.tagging.conll import Conll
from layerloom.scoring.kinds.tags import Scheme, meaning_of

MOST_TAGS = 1000
_CONLLU = ("id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc")


def chosen_column(files: list[Conll], settings: DataSettings) -> tuple[str, int, list[str]]:
    """The target's name and index, and what to tell the user."""
    first = files[0]
    rows = [row for file in files for each in file.sentences for row in each]
    values = {
        index: _commonest_first([row[index] for row in rows if len(row) == first.width])
        for index in range(first.word_column + 1, first.width)
    }
    if not values:
        return "tags", -1, []  # Reading the sentences says what is missing.
    usable = [index for index, each in values.items() if 2 <= len(each) <= MOST_TAGS]
    entities = [index for index in usable if Scheme(values[index]).marks_entities]
    titles = {index: f"column {index + 1}" for index in values}
    usual = (entities or usable or list(values))[-1]
    names = {usual: "tags"} | {index: each for index, each in titles.items() if index != usual}
    if first.word_column and first.width == len(_CONLLU) and not entities:
        names = titles = {_CONLLU.index(name): name for name in ("upos", "xpos", "deprel")}
    index = _named(names, settings.targets, first)
    shown = {n: f"{title}, such as {listed(values[n][:3])}" for n, title in titles.items()}
    answers = {n: answer(shown[n], f"target={title}") for n, title in titles.items()}
    notes: list[str] = []
    # The last is the usual one, unless it holds only the entities that lie within others.
    kinds = [set(Scheme(values[each]).kinds) for each in entities]
    are_nested = any(each & kinds[-1] for each in kinds[:-1])
    if are_nested and settings.targets == settings.guessed_targets:
        text = f"{len(entities)} columns mark entities. Which should be learned?"
        ranked = sorted(answers, key=lambda each: each not in entities)
        notes.append(Question(text, *(answers[each] for each in ranked), blocks=True))
    elif others := [each for n, each in answers.items() if n != index]:
        notes.append(Guess(f"The tags are those of {shown[index]}.", *others))
    # The last column is the last in every file, though some may have fewer.
    return names[index], -1 if index == first.width - 1 else index, notes


def tag_notes(tags: list[list[str]]) -> list[str]:
    counts = Counter(chain.from_iterable(tags))
    scheme = Scheme([tag for tag, _ in counts.most_common()])
    if not scheme.marks_entities:
        return []
    notes: list[str] = []
    if scheme.strays:
        words = counted(sum(counts[each] for each in scheme.strays), "word")
        text = f"These tags mark no entity, so F1 counts them as O: {listed(scheme.strays, 6)}"
        notes.append(Caution(f"{text} ({words})."))
    spellings: dict[tuple[str, str], list[str]] = {}
    for tag in scheme.tags:
        if meaning := meaning_of(tag):
            spellings.setdefault((meaning[0], meaning[1].casefold()), []).append(tag)
    if same := [
        f"{tag!r} as {usual!r} ({counted(counts[tag], 'word')})"
        for usual, *others in spellings.values()
        for tag in others
    ]:
        notes.append(f"F1 counts {', '.join(same[:6])}{' and more' if same[6:] else ''}.")
    return notes


def _commonest_first(values: list[str]) -> list[str]:
    return [value for value, _ in Counter(values).most_common()]


def _named(names: dict[int, str], targets: tuple[str, ...], file: Conll) -> int:
    for index, name in names.items():
        spellings = [[], [name], [f"{index + 1}"], [f"column {index + 1}"]]
        if [each.lower() for each in targets] in spellings:
            return index
    raise UserError(f"The target in {file.path} can be one of {listed(list(names.values()))}.")
