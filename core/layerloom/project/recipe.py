"""How to train. The device is the machine's business, so it is not part of a project."""

from typing import Literal

from layerloom.project.settings import Settings, setting

Precision = Literal["auto", "float32", "mixed"]


class Recipe(Settings):
    epochs: int = setting(15, "How many times to go through the training samples.")
    batch_size: int | Literal["all"] = setting(64, "How many samples each step learns from.")
    by_length: bool = setting(
        False,
        "Put texts of like length in one batch, and cut off the padding that none of them needs.",
        label="Batch by length",
        advanced=True,
    )
    optimiser: Literal["adamw", "adam", "sgd", "rmsprop", "adagrad"] = setting(
        "adamw", "The rule that turns gradients into changes of the weights."
    )
    learning_rate: float = setting(
        0.005, "The size of a step; with a schedule, its highest value.", low=1e-9, high=100
    )
    schedule: Literal["one-cycle", "cosine", "step", "plateau", "constant"] = setting(
        "one-cycle",
        "One-cycle warms up and then falls to zero, and cosine only falls. Step divides the rate "
        "by 10 halfway and again at three quarters. Plateau halves it after every 3 epochs without "
        "a better validation loss.",
    )
    patience: int | Literal["off"] = setting(
        "off",
        "Stop after this many epochs without a better validation loss.",
        label="Early stopping",
    )
    best_by: Literal["loss", "accuracy", "balanced accuracy", "mrr"] = setting(
        "loss",
        "The validation score that decides which epoch's weights are kept; where there is no such "
        "score, the loss. Early stopping and plateau follow it too.",
        label="Best epoch by",
        advanced=True,
    )
    keep: Literal["best epoch", "last epoch", "average"] = setting(
        "best epoch",
        "Which weights the run keeps. The average is over about the last tenth of the steps. Where "
        "losses only oppose each other, no epoch is best, and the last is kept.",
        label="Weights to keep",
        advanced=True,
    )
    weight_decay: float = setting(
        0.01, "An L2 penalty, which pulls weights towards zero.", low=0, high=10, advanced=True
    )
    l1_penalty: float = setting(
        0.0, "Pushes weights that matter little all the way to zero.", low=0, high=10, advanced=True
    )
    clip_gradients: float = setting(
        0.0, "The largest length the gradient may have; 0 for no limit.", low=0, advanced=True
    )
    momentum: float = setting(
        0.9, "How much of its last step SGD carries on with.", low=0, high=0.999, advanced=True
    )
    adam_momentum: float = setting(
        0.9, "Adam's β₁. Networks that train against each other need 0.5 or less.",
        label="Adam's momentum", low=0, high=0.999, advanced=True,
    )  # fmt: skip
    nesterov: bool = setting(False, "Let SGD look ahead along its momentum.", advanced=True)
    precision: Precision = setting(
        "auto",
        "Mixed multiplies in bfloat16 while training; weights, scores and predictions stay "
        "float32. Auto is mixed where that is faster, for a network that chooses classes from "
        "anything but measurements.",
        advanced=True,
    )
    seed: int = setting(
        0, "Fixes the first weights and the sample order.", low=0, high=2**31 - 1, advanced=True
    )

    def batch_for(self, samples: int) -> int:
        return samples if self.batch_size == "all" else min(self.batch_size, samples)
