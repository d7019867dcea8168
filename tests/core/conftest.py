import functools
import gc

import pytest


@pytest.fixture(autouse=True, scope="package")
def _rare_collections():
    """Walking torch's objects again and again takes a fifth of the time of an export."""
    usual = gc.get_threshold()
    gc.set_threshold(100_000)
    yield
    gc.set_threshold(*usual)


@pytest.fixture(scope="session")
def onnx_operators_read_once():
    """For every export, torch would parse the source of some 500 operators anew."""
    from torch.onnx._internal.exporter._registration import ONNXRegistry

    with pytest.MonkeyPatch.context() as patch:
        read = functools.cache(ONNXRegistry.from_torchlib)
        patch.setattr(ONNXRegistry, "from_torchlib", staticmethod(read))
        yield
