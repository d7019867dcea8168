"""A network without Outputs, described by what its `forward` takes and gives, for exporting."""

from dataclasses import replace

from layerloom.runtime.base.errors import UserError
from layerloom.runtime.model.sample_request import condition_of
from layerloom.runtime.model.signature import Signature, Terminal
from layerloom.training.network import Network


def as_called(network: Network) -> Network:
    """A generator takes noise and gives samples. Any other gives what its first loss takes."""
    signature = network.signature
    if signature.outputs:
        return network
    if "forward" not in vars(type(network.module)):
        raise UserError(
            "Every wire into a loss depends on a Target, so there is nothing to export."
        )
    first = signature.inputs[0]
    values = Terminal("values", first.field, [], "none", [], [], holds="values")
    called = _of_generator(signature) if signature.sampler else replace(signature, outputs=[values])
    return replace(network, source=replace(network.source, signature=called))


def takes_noise(called: Signature) -> bool:
    return called.inputs[0].holds.endswith("noise")


def _of_generator(signature: Signature) -> Signature:
    sampler, condition = signature.sampler, condition_of(signature)
    assert sampler
    field, inputs = sampler["field"], list[Terminal]()
    for shape, is_uniform in zip(sampler["noise"], sampler["is_uniform"], strict=True):
        name = f"noise_{len(inputs) + 1}" if inputs else "noise"
        holds = "uniform noise" if is_uniform else "normal noise"
        inputs.append(Terminal(name, field, shape, "none", [], [], holds))
    made = next(each for each in signature.inputs if each.field == field)
    inputs += [condition] if condition else []
    return replace(signature, inputs=inputs, outputs=[replace(made, name="samples")])
