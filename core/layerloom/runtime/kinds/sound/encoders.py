"""Sound as raw samples."""

from dataclasses import dataclass

from ...model.encoding import Encoder
from ...model.source import Array, Source
from .clips import Clips
from .decoding import SoundForm


@dataclass(frozen=True)
class SoundEncoder(SoundForm, Encoder, key="sound.sound"):
    holds = "sound"

    @property
    def form(self) -> SoundForm:
        return SoundForm(self.rate, self.samples, self.repeats)

    def encode(self, source: Source) -> Array:
        assert isinstance(source, Clips)
        return source.windows
