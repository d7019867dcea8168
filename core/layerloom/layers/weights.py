"""The settings that every layer with weights shares."""

from dataclasses import replace
from typing import Literal

from layerloom.layers.base import Layer, Plan, Site
from layerloom.project.settings import setting

_INITIALISERS = {
    "xavier": "nn.init.xavier_uniform_({module}.weight)",
    "he": 'nn.init.kaiming_normal_({module}.weight, nonlinearity="relu")',
    "small normal": "nn.init.normal_({module}.weight, std=0.01)",
    "zeros": "nn.init.zeros_({module}.weight)",
}
_SLOWLY = '''
def learn_slowly(module: nn.Module, share: float) -> None:
    """Mark its weights, so that the optimiser takes only this share of each step for them."""
    for weight in module.parameters():
        weight.rate_share = share
'''


class Learned(Layer):
    frozen: bool = setting(False, "Keep its weights as they start.", advanced=True)
    rate_share: float = setting(
        1.0,
        "Its learning rate, as a share of the network's. Pretrained layers need a small one.",
        label="Share of the rate",
        low=0,
        high=1,
        advanced=True,
    )

    def planned(self, site: Site) -> Plan:
        plan = super().planned(site)
        if not self.frozen and self.rate_share != 1:
            setup = *plan.setup, f"learn_slowly({{module}}, {self.rate_share})"
            definition = "\n".join(filter(None, (plan.definition, _SLOWLY)))
            return replace(plan, setup=setup, definition=definition)
        if not self.frozen:
            return plan
        return replace(plan, setup=(*plan.setup, "{module}.requires_grad_(False)"), frozen=True)


class Affine(Learned):
    """Its module has a `weight` and may have a `bias`."""

    bias: bool = setting(True, "Add a learned offset to each unit or channel.", advanced=True)
    weights_start: Literal["default", "xavier", "he", "small normal", "zeros"] = setting(
        "default",
        "How the first weights are drawn. Xavier suits Tanh and Sigmoid, and He suits ReLU.",
        label="First weights",
        advanced=True,
    )
    bias_start: float | Literal["default"] = setting(
        "default",
        "The value that every bias starts at. By default they are small and random.",
        label="First bias",
        low=-100,
        high=100,
        advanced=True,
    )

    def planned(self, site: Site) -> Plan:
        plan = super().planned(site)
        setup = [self.initialiser(site, plan)] if self.weights_start != "default" else []
        if self.bias and self.bias_start != "default":
            setup.append(f"nn.init.constant_({{module}}.bias, {self.bias_start})")
        idle = () if self.bias else ("bias_start",)
        if not (setup or idle):
            return plan
        return replace(plan, setup=(*setup, *plan.setup), idle_settings=idle)

    def initialiser(self, site: Site, plan: Plan) -> str:
        return _INITIALISERS[self.weights_start]
