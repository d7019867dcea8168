"""What the processor is and can do, which decides between kernels. No clock has a say."""

from collections.abc import Mapping
from typing import Any

import torch


def has_bfloat16() -> bool:
    """With instructions of its own. Emulated, it is slower than float32."""
    features = _features()
    return _has_avx512() and bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def multiplies_slowly() -> bool:
    """On AMD's processors, which alone have SSE4a, torch's MKL leaves AVX-512 unused."""
    return _has_avx512() and torch.backends.mkl.is_available() and bool(_features().get("sse4a"))


def _features() -> Mapping[str, Any]:
    """Older releases of torch do not say."""
    return getattr(torch.cpu, "get_capabilities", dict)()


def _has_avx512() -> bool:
    """Either library can be told not to use it. oneDNN takes bfloat16 just where it may."""
    is_in_onednn = getattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", bool)
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and bool(is_in_onednn())
