"""What the files leave open about whose boxes are whose, and about the split."""

from collections import defaultdict

import numpy as np

from layerloom.data.advice.notes import Question, answer
from layerloom.project.data_settings import DataSettings
from layerloom.runtime.base.errors import Caution, counted, listed
from layerloom.runtime.fit.splits import Splits, split_source
from layerloom.runtime.kinds.boxes.annotations import Annotations
from layerloom.runtime.kinds.boxes.opening import BoxedImages
from layerloom.runtime.model.encoding import Targets

_SEEDS_TRIED = 100


def rival_questions(annotations: Annotations) -> list[str]:
    """Each answer adds its choice to the earlier ones."""
    questions: list[str] = []
    for pairs, text in (
        (annotations.rivals, "{} differ about the boxes of {!r}. Which is right?"),
        (annotations.rival_images, "{} each have an image for {!r}. Which is meant?"),
    ):
        others: dict[str, dict[str, str]] = defaultdict(dict)
        for (first, other), example in pairs.items():
            others[first][other] = example
        for first, examples in others.items():
            names = [first, *examples]
            answers = (answer(n, f"file.sheet={'|'.join([*annotations.chosen, n])}") for n in names)
            asked = text.format(listed(names, 3), examples[names[1]])
            questions.append(Question(asked, *answers, blocks=True))
    return questions


def split_notes(source: BoxedImages, targets: Targets, settings: DataSettings) -> list[str]:
    if not targets.keeps_parts or settings.split.folds != "off":
        return []
    stated, notes = source.stated, list[str]()
    held_out = [name for name in stated.repeated if stated.of_images.get(name)]
    kept = sorted({*stated.repeated} - {*held_out})
    for names, what in (
        (held_out, "in two parts. Only the later of train, validation and test has them"),
        (kept, "in two parts. They count as training images, since there are no others"),
        (stated.unplaced, "in no part. They count as training images"),
        (stated.strays, "on its lists, but not in the folder"),
    ):
        if names:
            count = counted(len(names), "image")
            notes.append(Caution(f"The data's own split has {count} {what}: {listed(names, 3)}."))
    return notes


def empty_parts(
    source: BoxedImages, targets: Targets, splits: Splits, settings: DataSettings
) -> list[str]:
    """Where objects are rare, a part may have none. Another seed may give each some."""
    of_images = source.annotations.boxes
    has_object = np.array([any(box.has_area for box in of_images[e]) for e in source.files[""]])

    def lacking(parts: Splits) -> list[str]:
        return [
            n for n, rows in parts._asdict().items() if rows.size and not has_object[rows].any()
        ]

    if not (empty := lacking(splits)):
        return []
    text = (
        f"No {' or '.join(empty)} image has an object, so the detector cannot be "
        f"{'trained' if 'train' in empty else 'scored there'}. Objects are in "
        f"{counted(int(has_object.sum()), 'image')} of {len(has_object):,}."
    )
    shares = settings.split.model_dump()
    for seed in range(_SEEDS_TRIED):
        if not lacking(split_source(source, targets, **shares | {"seed": seed})):
            anew = answer("Split so that each part has objects", f"split.seed={seed}")
            blocks = empty != ["test"] and settings.split.folds == "off"
            return [Question(f"{text} Split anew?", anew, blocks=blocks)]
    return [Caution(f"{text} Each part needs some.")]
