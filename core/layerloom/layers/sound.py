"""The layer that turns raw sound into pitch over time."""

import math
from typing import Literal

from layerloom.layers.base import Family, Layer, Plan, Site, code
from layerloom.layers.faults import Change, Fault
from layerloom.layers.tensor_type import TensorType
from layerloom.project.settings import setting

_USUAL_RATE = 16_000
_LONGEST_FRAME = 2**14  # samples

_SPECTROGRAM = '''\
class Spectrogram(nn.Module):
    """Log power in mel bands, or its cosine transform: channels × bands × frames."""

    def __init__(self, rate: int, frame: int, hop: int, bands: int, mfcc: int = 0) -> None:
        super().__init__()
        self.frame, self.hop = frame, hop
        # Triangles, evenly spaced on the mel scale from 0 Hz to half the rate.
        highest = torch.tensor(rate / 2 / 700, dtype=torch.float64).log1p()
        edges = 700 * (highest * torch.arange(bands + 2) / (bands + 1)).expm1()[:, None]
        hertz = torch.arange(frame // 2 + 1) * rate / frame
        rising = (hertz - edges[:-2]) / (edges[1:-1] - edges[:-2])
        falling = (edges[2:] - hertz) / (edges[2:] - edges[1:-1])
        filters = torch.minimum(rising, falling).clamp(min=0).float()
        angles = torch.arange(mfcc)[:, None] * (torch.arange(bands) + 0.5) * torch.pi / bands
        cosines = F.normalize(angles.cos(), dim=1) if mfcc else None
        self.register_buffer("window", torch.hann_window(frame), persistent=False)
        self.register_buffer("filters", filters, persistent=False)
        self.register_buffer("cosines", cosines, persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        padded = F.pad(x.flatten(0, 1).float(), (self.frame // 2, self.frame // 2))
        spectra = torch.stft(
            padded, self.frame, self.hop, window=self.window, center=False, return_complex=True
        )
        real, imaginary = torch.view_as_real(spectra).unbind(-1)
        bands = (self.filters @ (real * real + imaginary * imaginary) + 1e-4).log()
        bands = bands if self.cosines is None else self.cosines @ bands
        return bands.unflatten(0, (-1, x.shape[1]))
'''


class Spectrogram(Layer):
    """Shows how loud each band of pitch is at each moment, as the ear hears it: the bands are
    narrow at low pitches and wide at high ones, and loudness is a logarithm. It has no weights."""

    key = "spectrogram"
    synonyms = ("mel", "mfcc", "stft", "fourier", "audio", "sound")
    title = "Spectrogram"
    family = Family.SEQUENCE
    formula = "y = log(mel filters · |STFT(x)|² + 0.0001)"

    bands: int = setting(40, "How many bands of pitch, on the mel scale.", high=512)
    frame: float = setting(
        32.0,
        "The milliseconds that each moment takes in, rounded to a power of two in samples. Longer "
        "ones tell pitch better, and time worse.",
        label="Frame, ms",
        low=1,
        high=1000,
    )
    hop: float = setting(
        10.0, "The milliseconds from one moment to the next.", label="Hop, ms", low=0.1, high=1000
    )
    mfcc: int | Literal["off"] = setting(
        "off",
        "Give this many cepstral coefficients in place of the bands. They keep the outline of the "
        "spectrum and drop its detail.",
        label="MFCC",
        high=512,
    )
    gives: Literal["sequence", "image"] = setting(
        "sequence", "A step for each moment, or an image with a row for each band."
    )
    rate: int | Literal["auto"] = setting(
        "auto",
        "The signal's samples a second. Auto is the rate of the data's sound, or else 16,000.",
        high=1_000_000,
        advanced=True,
    )

    def plan(self, site: Site) -> Plan:
        given = site.input
        if len(given.spatial) != 1 or given.members:
            raise Fault(
                f"needs a sound or a signal (channels × samples) but gets {site.inputs[0]}."
            )
        mfcc = 0 if self.mfcc == "off" else self.mfcc
        if mfcc > self.bands:
            raise Fault(
                f"cannot make {mfcc} coefficients from {self.bands} bands.",
                Change(f"Keep {self.bands} coefficients", {"mfcc": self.bands}),
            )
        known = next((each.rate for each in site.schema.fields if each.rate), _USUAL_RATE)
        rate = known if self.rate == "auto" else self.rate
        frame = min(2 ** round(math.log2(max(4, self.frame * rate / 1000))), _LONGEST_FRAME)
        hop = max(1, round(self.hop * rate / 1000))
        rows, frames = mfcc or self.bands, 1 + given.spatial[0] // hop
        is_image = self.gives == "image"
        shape = (given.width, rows, frames) if is_image else (given.width * rows, frames)
        sizes = {"rate": rate, "frame": frame, "hop": hop, "bands": self.bands, "mfcc": mfcc}
        each_frame = frame * round(math.log2(frame)) + self.bands * (frame // 2 + 1 + mfcc)
        return Plan(
            TensorType(shape, "grid" if is_image else "signal", per_node=given.per_node),
            code("Spectrogram", **{name: (size, 0) for name, size in sizes.items()}),
            call="{module}({0})" if is_image else "{module}({0}).flatten(1, 2)",
            definition=_SPECTROGRAM,
            multiply_adds=given.width * frames * each_frame,
            spans=() if is_image else ((frame, hop),),
            summary=f"{rows} {'MFCC' if mfcc else 'mel bands'} · {self.hop:g} ms",
        )
