"""Convolutions. The 1D, 2D or 3D variant follows from the input."""

import math
from typing import Literal

from layerloom.layers.base import Family, Plan, Site, Width, code
from layerloom.layers.faults import Change, Fault, Remedy
from layerloom.layers.weights import Affine
from layerloom.layers.windows import slide, window_summary
from layerloom.project.settings import setting
from layerloom.runtime.errors import counted

_CHANNELS = "How many feature maps come out. Auto takes that from the target."
_KERNEL = "The size of each filter along each side."


def _summary(channels: int, kernel: int, dimensions: int, stride: int) -> str:
    return f"{counted(channels, 'filter')} {window_summary(kernel, dimensions, stride, 1)}"


class Convolution(Affine):
    """Slides small learned filters over an image or signal, so that a pattern is found wherever it
    is. Each filter gives one feature map."""

    key = "conv"
    title = "Convolution"
    skips_padding = True
    family = Family.CONVOLUTION
    formula = "y[o, p] = b[o] + Σ W[o, c, k] · x[c, stride · p + k]"
    width_setting = "channels"

    channels: Width = setting(16, _CHANNELS)
    kernel: int = setting(3, _KERNEL, high=255)
    stride: int = setting(1, "How far the filter moves each time; 2 halves the size.", high=64)
    padding: int | Literal["same"] = setting(
        "same", "Zeros added at each edge. Same keeps the size, divided by the stride.", low=0,
        high=255,
    )  # fmt: skip
    dilation: int = setting(1, "The spacing of the filter's taps.", high=1024, advanced=True)
    groups: int = setting(1, "Filter this many groups of channels apart.", advanced=True)

    def plan(self, site: Site) -> Plan:
        given, channels = site.spatial_input(), site.width(self.channels)
        dimensions = len(given.spatial)
        if given.width % self.groups or channels % self.groups:
            groups = math.gcd(given.width, channels, self.groups)
            raise Fault(
                f"cannot divide {given.width} channels in and {channels} out into {self.groups} "
                "equal groups.",
                Change(f"Set groups to {groups}", {"groups": groups}),
            )
        if given.padding and (self.stride, self.padding) != (1, "same"):
            raise Fault(
                f"must keep the length of {site.inputs[0]}, whose texts differ in length.",
                Change("Use stride 1 and same padding", {"stride": None, "padding": None}),
            )
        window = self.dilation * (self.kernel - 1) + 1
        total = window - 1 if self.padding == "same" else 2 * self.padding
        keep_size = Change("Pad to keep the size", {"padding": None})
        sizes, rounding = slide(site, window, self.stride, total, keep_size)
        weights = channels * (given.width // self.groups) * self.kernel**dimensions
        # An even window needs one more zero on one side, which torch cannot add with a stride.
        argument = "{0} * {mask}[:, None]" if given.padding else "{0}"
        argument = f"F.pad({argument}, {(0, 1) * dimensions})" if total % 2 else argument
        return Plan(
            given.with_width(channels).with_spatial(tuple(sizes)),
            code(
                f"nn.Conv{dimensions}d",
                given.width,
                channels,
                kernel_size=(self.kernel, None),
                stride=(self.stride, 1),
                padding=(total // 2, 0),
                dilation=(self.dilation, 1),
                groups=(self.groups, 1),
                bias=(self.bias, True),
            ),
            call=f"{{module}}({argument})",
            parameters=weights + channels * self.bias,
            multiply_adds=weights * math.prod(sizes),
            summary=_summary(channels, self.kernel, dimensions, self.stride),
            rounding=rounding,
        )

    def against_looking_ahead(self) -> Remedy | None:
        return None if self.kernel == 1 else Change("Set the kernel to 1", {"kernel": 1})


class TransposedConvolution(Affine):
    """Spreads each position over a patch through learned filters, which enlarges the image.
    Decoders use it to undo a strided convolution; the default settings double the size."""

    key = "conv_transpose"
    title = "Transposed convolution"
    stem = "deconv"
    family = Family.CONVOLUTION
    formula = "size out = (size − 1) · stride + kernel − 2 · padding"
    width_setting = "channels"

    channels: Width = setting(16, _CHANNELS)
    kernel: int = setting(4, _KERNEL, high=255)
    stride: int = setting(2, "How many times larger the image becomes.", high=64)
    padding: int = setting(1, "Positions trimmed from each edge of the result.", low=0, high=255)

    def plan(self, site: Site) -> Plan:
        given, channels = site.spatial_input(), site.width(self.channels)
        dimensions = len(given.spatial)
        sizes = [(n - 1) * self.stride + self.kernel - 2 * self.padding for n in given.spatial]
        if min(sizes) < 1:
            raise Fault(
                f"trims {site.inputs[0]} to nothing: ({min(given.spatial)} − 1) × {self.stride} + "
                f"{self.kernel} − 2 × {self.padding} = {min(sizes)}.",
                Change("Set padding to 0", {"padding": 0}),
            )
        weights = channels * given.width * self.kernel**dimensions
        return Plan(
            given.with_width(channels).with_spatial(tuple(sizes)),
            code(
                f"nn.ConvTranspose{dimensions}d",
                given.width,
                channels,
                kernel_size=(self.kernel, None),
                stride=(self.stride, 1),
                padding=(self.padding, 0),
                bias=(self.bias, True),
            ),
            parameters=weights + channels * self.bias,
            multiply_adds=weights * math.prod(given.spatial),
            summary=_summary(channels, self.kernel, dimensions, self.stride),
        )
