"""Sound files cut into windows. A window is a sample, and those of one clip share an answer."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from ...base.errors import Caution, UserError, counted, listed
from ...files.cache import Decoding, decode_all
from ...fit.splits import linked
from ...model.source import Array, Outputs, Source
from ..recordings.windows import pooled
from ..table.table import Table
from .decoding import SoundForm, header_of, is_silent, read_clip, read_windows, window_starts

_NO_FILE, _QUIET = "it names no sound file", "it is a silent stretch"


class Clips(Source):
    def __init__(
        self,
        clips: Table,
        root: Path,
        files: list[str],
        names: list[str],
        form: SoundForm,
        cache: Path | None = None,
        windows_in_clip: float = 1,
    ) -> None:
        """`clips` has a row for each of `files`, and `names` says what to call each."""
        advice = "Choose a lower sample rate."
        read, shape = partial(read_windows, form=form), (1, form.samples)
        how = Decoding(read, shape, form, "sounds", advice, windows_in_clip, dtype="float32")
        decoded = decode_all(root, files, how, cache)
        self.windows, self._starts, self._digests = decoded.values, decoded.starts, decoded.digests
        self.owners = np.repeat(np.arange(clips.count), np.diff(decoded.starts))
        super().__init__(clips.path, len(self.owners))
        self.clips, self.table, self.notes = clips, clips.take(self.owners), clips.notes
        self.pools, self.keys["file"] = self.owners, [names[each] for each in self.owners]
        self._root, self._files, self._names, self.form = root, files, names, form
        self.unusable = set(decoded.lost)  # clips
        self._quiet = [row for row in self._of_long_clips() if is_silent(self.windows[row])]
        self.lost |= dict.fromkeys(self._quiet, _QUIET)
        self._leave_out({n: why if files[n] else _NO_FILE for n, why in decoded.lost.items()})

    def keep_transcribed(self, texts: list[str]) -> None:
        """Each clip needs one of the `texts`, and must be whole, since a text cannot be cut."""
        why = f"it is longer than the window of {self.form.samples / self.form.rate:g} s"
        long = dict.fromkeys(self.owners[self._of_long_clips()].tolist(), why)
        self._leave_out(long | {n: "it has no transcript" for n, e in enumerate(texts) if not e})

    def has_long_clips(self) -> bool:
        return self.count > self.clips.count

    def spans(self) -> Array:
        """Windows × 2: when each starts and ends within its clip, in seconds."""
        rate, size, spans = self.form.rate, self.form.samples, list[tuple[int, int]]()
        for name, count in zip(self._files, np.diff(self._starts).tolist(), strict=True):
            seconds = header.seconds if (header := header_of(self._root / name)) else 0.0
            # A header may be a few samples out, so the decoded windows settle how many there are.
            length = min(max(round(seconds * rate), (count - 1) * size + 1), count * size)
            starts = window_starts(length, self.form).tolist()
            spans += [(each, min(each + size, length)) for each in starts]
        return np.asarray(np.array(spans) / rate)

    def whole(self, clip: int) -> Array:
        return read_clip(self._root / self._files[clip], self.form.rate)

    def answer_over_time(self) -> Array:
        for key, times in zip(("start", "end"), self.spans().T, strict=True):
            self.keys[key] = [f"{each:.3f}" for each in times]
        if self._quiet:
            self.notes.append(f"No answer for {counted(len(self._quiet), 'silent window')}.")
        self.pools = None
        return np.arange(self.count)

    def answered(self, count: int) -> Array:
        return np.setdiff1d(np.arange(count), [] if self.pools is None else self._quiet).astype(int)

    def pooled(self, outputs: Outputs) -> Outputs:
        if self.pools is None or not self.has_long_clips():
            yield from outputs
            return
        rows, answers = zip(*outputs, strict=True)
        answered = np.concatenate(rows)
        owners = self.owners[answered]
        means = [pooled(np.concatenate(each), owners) for each in zip(*answers, strict=True)]
        yield answered[np.unique(owners, return_index=True)[1]], means

    def digests(self, columns: Sequence[str]) -> Array:
        """Equal only for the same window of equal clips, or of one clip in two formats."""
        stems = [
            "" if n in self.unusable else e.rpartition(".")[0] for n, e in enumerate(self._files)
        ]
        firsts = self._starts[linked(self._digests, np.array(stems))]
        places = np.arange(self.count) - self._starts[self.owners]
        digests: Array = ((firsts[self.owners] << 32) + places).astype(np.uint64)
        return digests ^ self.table.digests(columns)

    def _of_long_clips(self) -> list[int]:
        rows: list[int] = np.flatnonzero(np.diff(self._starts)[self.owners] > 1).tolist()
        return rows

    def _leave_out(self, clips: dict[int, str]) -> None:
        by_reason: dict[str, list[str]] = {}
        for clip, why in clips.items():
            self.lost |= dict.fromkeys(range(self._starts[clip], self._starts[clip + 1]), why)
            by_reason.setdefault(why, []).append(self._names[clip])
        if clips and len(self.lost) == self.count:
            clip, why = next(iter(clips.items()))
            raise UserError(f"{self._root / self._files[clip]} cannot be used: {why}.")
        by_reason.pop(_NO_FILE, None)  # Joining has listed those.
        for why, names in by_reason.items():
            why = why.replace("it ", "each ", 1) if names[1:] and why.startswith("it ") else why
            text = f"Left out {counted(len(names), 'clip')}, since {why}: {listed(names, 10)}."
            self.notes.append(Caution(text))
