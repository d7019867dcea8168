"""Sound files, labelled by their folders, by a sheet or by a part of their names."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from layerloom.data.advice.notes import Question, answer
from layerloom.data.builtin.origins import is_kept
from layerloom.data.caches import cache_folder, trim_cache
from layerloom.data.dataset import ColumnReading, Dataset
from layerloom.data.files.columns import read_file_columns, with_origins
from layerloom.data.files.groupings import ask_for_group, possible_groups, tells_target, with_values
from layerloom.data.files.path_columns import NUMBERED_PART
from layerloom.data.files.sheets import described, unused_notes
from layerloom.data.found import Found
from layerloom.data.kinds.base import Augment, Draft, Kind, Thumbnail
from layerloom.data.kinds.sound import preview
from layerloom.data.kinds.sound.finding import FoundSounds, find_sounds
from layerloom.data.kinds.sound.fitting import fitted_clips
from layerloom.data.kinds.sound.transcripts import fit_transcripts, transcript_column
from layerloom.data.kinds.table.choices import chosen_roles
from layerloom.data.kinds.table.fitting import fit_inputs, fit_outputs
from layerloom.data.kinds.table.kind import KIND as TABLES
from layerloom.data.kinds.table.roles import names_individual
from layerloom.data.splitting import split_with_copies
from layerloom.data.suggestions import Suggestion, recipe_for
from layerloom.figures.kinds import Figure, Picture
from layerloom.figures.sounds import small_picture
from layerloom.project.data_settings import Augmentation, DataSettings, Task
from layerloom.project.schema import DataField, Schema
from layerloom.runtime.base.errors import UserError, counted, listed
from layerloom.runtime.base.folders import ending_in
from layerloom.runtime.kinds.sound.clips import Clips
from layerloom.runtime.kinds.sound.encoders import SoundEncoder, transcripts
from layerloom.runtime.kinds.sound.opening import CONVERT, OTHER_SOUNDS, open_source
from layerloom.runtime.kinds.table.table import FILE, Table
from layerloom.runtime.model.encoding import Encoding, Targets
from layerloom.runtime.model.signature import Terminal
from layerloom.runtime.model.source import Array, Source

_TASKS: tuple[Task, ...] = ("classify", "regress", "transcribe")


class Sounds(Kind):
    name, rank = "sound", 25
    augmentations = "shift", "gain", "noise", "bands"

    def recognises(self, found: Found) -> bool:
        if (sounds := found.once(find_sounds)) is None and found.settings.task == "transcribe":
            raise UserError(f"{found.path} holds and names no sound files to transcribe.")
        return sounds is not None

    def noun_for(self, schema: Schema) -> str | None:
        if schema.fields[0].holds != "sound":
            return None
        return "speech with transcripts" if schema.fields[-1].holds == "transcript" else "sound"

    def read(self, found: Found) -> Draft:
        if not (sounds := found.once(find_sounds)):
            raise UserError(f"{found.path} no longer holds or names any sound files.")
        settings, table = found.settings, sounds.table
        if settings.task not in ("auto", *_TASKS):
            tasks = listed(_TASKS)
            raise UserError(f"{found.path} holds sound, for which the tasks are {tasks}.")
        if settings.task == "transcribe" and table.columns == [FILE] and sounds.unused:
            raise UserError(
                f"{found.path} needs a table with each sound file's name and its transcript. "
                f"These could not be used: {described(sounds.unused)}."
            )
        spoken = transcript_column(table, sounds.rules, settings)
        readings = _beside(spoken, sounds, settings) if spoken else _read_columns(sounds, settings)
        chosen = [each for each in readings if each.is_target]
        outputs = fit_outputs(table, readings)
        cache = _cache(is_kept(settings.origin))
        sound, clips = fitted_clips(sounds, chosen, settings.sound, cache, whole=bool(spoken))
        trim_cache("sounds")
        if spoken:
            clips.keep_transcribed(transcripts(table, spoken))
            outputs[spoken] = fit_transcripts(table, spoken)
        table.notes += [_summary(clips, sound), *_unused_notes(sounds)]
        targets = with_origins(table, readings, settings, "a clip")
        targets = _by_speaker(table, readings, targets, settings)
        splits, targets = split_with_copies(clips, targets, readings, settings)
        others = fit_inputs(clips.table, readings, splits.train, settings.text)
        inputs = {"clip" if "sound" in others else "sound": sound, **others}
        said = ColumnReading(spoken, "text", is_target=True)
        readings = [said if each.name == spoken else each for each in readings]
        table.notes += _unread_columns(table, readings, targets, settings)
        return Draft(
            clips, splits, targets, inputs, outputs, {table: readings}, sounds.rules.to_json()
        )

    def reopen(self, path: Path, encoding: Encoding, is_kept: bool) -> Source:
        if not path.exists():
            return encoding.open(path)  # which says so
        return open_source(path, encoding, False, _cache(is_kept))

    def suggest(self, dataset: Dataset) -> Suggestion:
        if dataset.schema.fields[-1].holds == "transcript":
            recipe = recipe_for(
                dataset, steps=1200, epochs=(10, 150), batch=(16, 16), learning_rate=0.005,
                weight_decay=0.05, clip_gradients=1.0,
            )  # fmt: skip
            varied = Augmentation(shift=0.2, gain=10, noise=0.1, bands=0.1)
            return Suggestion("speech-ctc", recipe=recipe, augmentation=varied)
        recipe = recipe_for(
            dataset, steps=1500, epochs=(8, 60), batch=(16, 32), learning_rate=0.005,
            weight_decay=0.05,
        )  # fmt: skip
        # Loudness may well be what a number measures.
        gain = 0 if dataset.encoding.targets.numbers else 10
        varied = Augmentation(shift=0.5, gain=gain, noise=0.1, bands=0.1)
        return Suggestion("sound-cnn", recipe=recipe, augmentation=varied)

    def has_own_cache(self, dataset: Dataset) -> bool:
        return True

    def shown_table(self, source: Source) -> Table | None:
        return source.clips if isinstance(source, Clips) else source.table

    def thumbnails(self, dataset: Dataset, augment: Augment) -> tuple[list[Thumbnail], str]:
        return preview.thumbnails(dataset, augment)

    def small_pictures(self, dataset: Dataset, rows: list[int]) -> list[Picture]:
        return list(map(small_picture, preview.sounds_of(dataset, rows)))

    def tried_figures(
        self, source: Source, rows: Array, output: Terminal, values: Array
    ) -> list[Figure]:
        assert isinstance(source, Clips)
        return preview.heard_figures(source, rows, output, values)

    def for_linear_model(self, field: DataField, values: Array) -> Array:
        return preview.band_levels(values, field.rate) if field.rate else values

    def tasks(self, dataset: Dataset) -> tuple[Task, ...]:
        return _TASKS

    def roles(self, column: ColumnReading) -> list[str]:
        roles = [*TABLES.roles(column), "text"]  # As a target, a text is a transcript.
        return [role for role in roles if role not in ("image", "mask")]

    def option_groups(self, dataset: Dataset) -> dict[str, list[str]]:
        return super().option_groups(dataset) | {"sound": []}

    def fits_same_network(self, old: Dataset, new: Dataset) -> bool:
        """A network for sound takes another rate, length or set of classes as it is."""
        olds, news = ([field.holds for field in each.schema.fields] for each in (old, new))
        return olds == news


KIND = Sounds()


def _cache(is_kept: bool) -> Path | None:
    return cache_folder("sounds") if is_kept else None


def _read_columns(sounds: FoundSounds, settings: DataSettings) -> list[ColumnReading]:
    """If nothing says which part of the files' names is the label, the user must."""
    table, rules = sounds.table, sounds.rules
    readings = read_file_columns(table, rules, settings, "sound", files_alone=True)
    if any(each.is_target for each in readings):
        return readings
    if not (parts := _repeating_parts(table)):
        unused = f" These could not be used: {described(sounds.unused)}." if sounds.unused else ""
        raise UserError(
            f"{table.path} has sound, but no labels. Put each class in a folder of its own, put it "
            f"in each file's name (dog_12.wav), or add a table that names each file.{unused}"
        )
    answers = (answer(with_values(table, name), f"target={name}") for name in parts)
    text = "Which part of the files' names should be predicted?"
    table.notes.append(Question(text, *answers, blocks=bool(parts[1:])))
    settings = settings.replace(targets=(parts[0],), guessed_targets=())
    return read_file_columns(table, rules, settings, "sound", files_alone=True)


def _beside(spoken: str, sounds: FoundSounds, settings: DataSettings) -> list[ColumnReading]:
    """The columns, with that of the transcripts left unread."""
    settings = settings.replace(targets=(), roles=settings.roles | {spoken: "ignore"})
    return read_file_columns(
        sounds.table, sounds.rules, settings, "sound", has_target=True, files_alone=True
    )


def _repeating_parts(table: Table) -> list[str]:
    parts = filter(NUMBERED_PART.fullmatch, table.added)
    return [name for name in parts if len(table.labels(name).values) <= table.count / 2]


def _by_speaker(
    table: Table, readings: list[ColumnReading], targets: Targets, settings: DataSettings
) -> Targets:
    """A voice that was heard in training is easier than a new one."""
    names = possible_groups(table, readings, targets, settings)
    if speakers := [name for name in names if names_individual(table, name)]:
        return replace(targets, method="group", by=speakers[:1])
    telling = [name for name in names if tells_target(table, name, targets)]
    table.notes += ask_for_group(table, names, telling, "the speaker or the recording")
    return targets


def _summary(clips: Clips, sound: SoundEncoder) -> str:
    owners = np.delete(clips.owners, list(clips.lost))
    text = f"{counted(len(np.unique(owners)), 'clip')} at {sound.rate:,} Hz, in "
    text += f"{counted(len(owners), 'window')} of {sound.samples / sound.rate:.3g} s."
    if sound.repeats and clips.has_long_clips():
        text += " Scores count windows, and those of one clip stay in one part of the split."
    return text


def _unread_columns(
    table: Table, readings: list[ColumnReading], targets: Targets, settings: DataSettings
) -> list[str]:
    known = {*table.added, *targets.by, table.parts()[0], *chosen_roles(table.columns, settings)}
    names = [
        e.name for e in readings if e.role == "ignore" and not e.reason and e.name not in known
    ]
    text = f"Not used: {listed(names, 6)}. To learn from a column beside the sound, give it a role."
    return [text] if names else []


def _unused_notes(sounds: FoundSounds) -> list[str]:
    notes = unused_notes(sounds.unused, ())
    if skipped := ending_in(sounds.unused, OTHER_SOUNDS):
        notes.append(f"Sounds such as {skipped[0]!r} cannot be read. {CONVERT}")
    return notes
