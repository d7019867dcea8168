"""Runs in a process of its own, to see what a Custom node's module gives for one input shape."""

import sys
from pathlib import Path
from types import ModuleType

import torch
from torch import Tensor, nn

from layerloom.layers.custom import MAX_PORTS, Measurement
from layerloom.project.schema import MAX_RANK
from layerloom.project.user_code import UserCode
from layerloom.runtime.base.errors import UserError
from layerloom.runtime.base.files import write_json
from layerloom.training.custom_package import custom_package, describe_failure


def measure(code: UserCode, wanted: Measurement) -> Measurement:
    try:
        with custom_package({wanted.call.partition("(")[0]: code}) as package:
            assert package and package.__file__
            try:
                return _measure(package, wanted)
            except UserError:
                raise
            except (Exception, SystemExit) as error:
                raise UserError(describe_failure(error, Path(package.__file__).parent)) from error
    except UserError as error:
        return wanted.replace(error=str(error))


def _measure(package: ModuleType, wanted: Measurement) -> Measurement:
    module = eval(f"custom.{wanted.call}", {"custom": package})  # Analysis wrote the call.
    if any(map(nn.parameter.is_lazy, module.parameters())):
        raise UserError("it has lazy layers. Give them their sizes, using the argument width.")
    shapes = set()
    for training, batch in ((True, 3), (False, 1)):
        inputs = (torch.randn(batch, *shape, requires_grad=True) for shape in wanted.inputs)
        returned = module.train(training)(*inputs)
        is_several = isinstance(returned, tuple | list) and 1 < len(returned) <= MAX_PORTS
        results = [_checked(each, batch) for each in (returned if is_several else [returned])]
        if training:
            torch.stack([each.sum() for each in results]).sum().backward()
        shapes.add(tuple(tuple(each.shape[1:]) for each in results))
    if len(shapes) > 1:
        raise UserError("it gives one shape in training and another when predicting.")
    count, (first, *others) = sum(each.numel() for each in module.parameters()), shapes.pop()
    return wanted.replace(gives=first, further_gives=tuple(others), parameters=count)


def _checked(result: object, batch: int) -> Tensor:
    if not (isinstance(result, Tensor) and result.dtype == torch.float32):
        found = result.dtype if isinstance(result, Tensor) else f"a {type(result).__name__}"
        raise UserError(
            f"it must return a float32 tensor, or a tuple of 2 to {MAX_PORTS} of them, and gives "
            f"{found} for one."
        )
    if not (2 <= result.dim() <= MAX_RANK + 1 and len(result) == batch and result.numel()):
        raise UserError(
            f"it must keep the batch first, before 1 to {MAX_RANK} other sizes, but a batch of "
            f"{batch} gives {tuple(result.shape)}."
        )
    return result


if __name__ == "__main__":
    _file, _wanted, _out = sys.argv[1:]
    _asked = Measurement.model_validate_json(_wanted)
    _found = measure(UserCode.read(Path(_file)), _asked)
    write_json(Path(_out), _found.model_dump(mode="json"))
