"""Runs in a process of its own, to see what a Custom node's module gives for one input shape."""

import sys
from pathlib import Path
from types import ModuleType

import torch
from torch import Tensor, nn

from layerloom.layers.custom import Measurement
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
        result = module.train(training)(torch.randn(batch, *wanted.given, requires_grad=True))
        if not (isinstance(result, Tensor) and result.dtype == torch.float32):
            found = result.dtype if isinstance(result, Tensor) else f"a {type(result).__name__}"
            raise UserError(f"it must return one float32 tensor, not {found}.")
        if not (2 <= result.dim() <= MAX_RANK + 1 and len(result) == batch and result.numel()):
            raise UserError(
                f"it must keep the batch first, before 1 to {MAX_RANK} other sizes, but a batch "
                f"of {batch} gives {tuple(result.shape)}."
            )
        if training:
            result.sum().backward()
        shapes.add(tuple(result.shape[1:]))
    if len(shapes) > 1:
        raise UserError("it gives one shape in training and another when predicting.")
    count = sum(each.numel() for each in module.parameters())
    return wanted.replace(gives=shapes.pop(), parameters=count)


if __name__ == "__main__":
    _file, _wanted, _out = sys.argv[1:]
    _asked = Measurement.model_validate_json(_wanted)
    _found = measure(UserCode.read(Path(_file)), _asked)
    write_json(Path(_out), _found.model_dump(mode="json"))
