"""Open sound files, with the sheets that a stored reading names."""

from pathlib import Path

from ...files.tables import (
    FileType,
    Located,
    files_at,
    files_named_by,
    table_of_files,
    table_of_sheets,
    unread_notes,
    with_path_columns,
)
from ...model.encoding import Encoding
from ..table.opening import with_inputs
from ..table.reader import TableReader
from ..table.table import Table
from .clips import Clips
from .decoding import SOUND_SUFFIXES
from .encoders import SoundEncoder, TranscriptEncoder, transcripts

OTHER_SOUNDS = (".m4a", ".aac", ".wma", ".amr", ".3gp")
CONVERT = "Convert them to WAV, FLAC, Ogg or MP3."
SOUNDS = FileType("sound file", SOUND_SUFFIXES, OTHER_SOUNDS, CONVERT)


def open_source(
    path: Path, encoding: Encoding, to_predict: bool, cache: Path | None = None
) -> Clips:
    reader, sound = TableReader(encoding.reading), encoding.inputs[0]
    assert isinstance(sound, SoundEncoder)
    found = files_at(path, SOUNDS, encoding, reader, to_predict)
    found = found or files_named_by(path, SOUNDS, encoding, reader, to_predict)
    table, files, names = table_of_clips(path, found, reader)
    table = with_path_columns(table, found.root, files, found.rules, to_predict)
    with_inputs(table, encoding, to_predict)
    table.notes += unread_notes(path, SOUNDS) if to_predict else []
    clips = Clips(table, found.root, files, names, sound.form, cache)
    for each in encoding.fields.values():
        if isinstance(each, TranscriptEncoder) and not to_predict:
            clips.keep_transcribed(transcripts(table, each.column))
        elif isinstance(each, TranscriptEncoder) and clips.has_long_clips():
            clips.answer_over_time()  # Transcripts have no mean.
    return clips


def table_of_clips(
    path: Path, found: Located, reader: TableReader
) -> tuple[Table, list[str], list[str]]:
    """The table, each row's file, and what to call the row."""
    if not found.sheets:
        return table_of_files(path, found.names, reader.reading), found.names, found.names
    table, files, names = table_of_sheets(path, found, SOUNDS)
    return table, next(iter(files.values())), names
