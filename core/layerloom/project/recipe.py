"""How to train. The device is the machine's business, so it is not part of a project."""

from typing import Literal

from layerloom.project.settings import Settings, setting


class Recipe(Settings):
    epochs: int = setting(15, "How many times to go through the training samples.")
    batch_size: int = setting(64, "How many samples each step learns from.")
    optimiser: Literal["adamw", "adam", "sgd"] = setting(
        "adamw", "The rule that turns gradients into changes of the weights."
    )
    learning_rate: float = setting(
        0.005, "The size of a step; with a schedule, its highest value.", low=1e-9, high=100
    )
    schedule: Literal["one-cycle", "cosine", "constant"] = setting(
        "one-cycle", "One-cycle warms up and then falls to zero; cosine only falls."
    )
    weight_decay: float = setting(
        0.01, "Pulls the weights towards zero, against overfitting.", low=0, high=10, advanced=True
    )
    momentum: float = setting(
        0.9, "How much of its last step SGD carries on with.", low=0, high=0.999, advanced=True
    )
    seed: int = setting(
        0, "Fixes the first weights and the sample order.", low=0, high=2**31 - 1, advanced=True
    )
