import functools
import gc
import string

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


@pytest.fixture(scope="session")
def small_bert(tmp_path_factory):
    """A folder as transformers saves it, with a head, and with padding that is not token 0."""
    import torch
    import transformers

    letters = [start + each for start in ("", "##") for each in string.ascii_lowercase]
    pieces = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", "good", "bad", "the", *letters]
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_attention_heads": 2}
    config = transformers.BertConfig(
        vocab_size=70, num_hidden_layers=2, initializer_range=0.3, pad_token_id=1, **sizes
    )
    torch.manual_seed(0)
    transformers.BertForMaskedLM(config).save_pretrained(folder := tmp_path_factory.mktemp("bert"))
    transformers.BertTokenizer({each: n for n, each in enumerate(pieces)}).save_pretrained(folder)
    return folder
