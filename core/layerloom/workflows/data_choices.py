"""The other ways in which data could be read, and what choosing one does to its settings."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import get_args

from layerloom.data.dataset import ColumnReading, Dataset
from layerloom.data.kinds.table.choices import column_meant, options_of
from layerloom.project.data_settings import ColumnOptions, ColumnRole, DataSettings, SplitRule, Task
from layerloom.runtime.base.errors import listed

_MOST_SPLIT_COLUMNS = 200


def tasks_for(dataset: Dataset | None) -> tuple[str, ...]:
    return dataset.kind.tasks(dataset) if dataset else get_args(Task)[1:]


def roles_for(dataset: Dataset, column: ColumnReading) -> list[ColumnRole]:
    return [role for role in get_args(ColumnRole) if role in dataset.kind.roles(column)]


def option_groups(settings: DataSettings, dataset: Dataset | None) -> dict[str, list[str]]:
    """If the data cannot be read, those that might be to blame."""
    if not dataset:
        return {"series": []} if settings.task == "forecast" else {}
    groups, taken = dataset.kind.option_groups(dataset), dataset.kind.augmentations
    idle = [name for name, _ in settings.augmentation if name not in taken]
    return groups | {"augmentation": idle} if taken else groups


def column_options(settings: DataSettings, dataset: Dataset, name: str) -> ColumnOptions:
    return options_of(name, [each.name for each in dataset.columns], settings)


def with_column_options(
    settings: DataSettings, dataset: Dataset, name: str, options: ColumnOptions
) -> DataSettings:
    """They replace any that name the column in another way, such as by its number."""
    names = [each.name for each in dataset.columns]
    others = {k: each for k, each in settings.columns.items() if column_meant(k, names) != name}
    own = {name: options} if options != ColumnOptions() else {}
    return settings.replace(columns=others | own)


def split_rules(dataset: Dataset | None, chosen: SplitRule) -> dict[str, SplitRule]:
    """By their titles, the likeliest first. The `chosen` one is always among them."""
    auto = "auto"
    if dataset and chosen.method == "auto":
        targets = dataset.encoding.targets
        how = f"by {listed(targets.by)}" if targets.by else targets.method
        how = "by group" if targets.relatives else how
        auto = f"auto: {'as given' if dataset.given_parts else how}"
    rules = {
        auto: SplitRule(),
        "stratified": SplitRule(method="stratified"),
        "at random": SplitRule(method="random"),
    }
    for own in dataset.kind.split_methods if dataset else ():
        rules[f"by {own}"] = SplitRule().replace(method=own)
    columns = [each for each in dataset.columns if not each.is_target] if dataset else []
    del columns[_MOST_SPLIT_COLUMNS:]
    if not any(each.role == "date" for each in columns):
        rules["in order"] = SplitRule(method="time")
    for method, roles in (
        ("time", ("date",)),
        ("group", ("identifier", "category", "embedded")),
        ("time", ("number",)),
        ("group", ("number", "ignore")),
    ):
        for name in (each.name for each in columns if each.role in roles):
            rules[f"by {method}: {name}"] = SplitRule().replace(method=method, columns=(name,))
    if chosen not in rules.values():
        tested = f", testing on {listed(chosen.tested, 5)}" if chosen.tested else ""
        rules[f"by {chosen.method}: {listed(chosen.columns, 2)}{tested}"] = chosen
    return rules


def with_targets(settings: DataSettings, targets: Sequence[str]) -> DataSettings:
    task = (
        settings.task if settings.task in ("forecast", "translate", "tag", "generate") else "auto"
    )
    return settings.replace(targets=tuple(targets), guessed_targets=(), task=task)


def with_role(settings: DataSettings, column: ColumnReading, role: ColumnRole) -> DataSettings:
    task = "auto" if column.is_target else settings.task
    return settings.replace(roles={**settings.roles, column.name: role}, task=task)


def with_images(settings: DataSettings, table: Path, folder: Path) -> DataSettings:
    """The folder is named from the table, so that the two can move together."""
    is_near = folder.anchor == table.anchor
    place = Path(os.path.relpath(folder, table.parent) if is_near else folder).as_posix()
    return settings.replace(file=settings.file.replace(image_folder=place))


def needs_another_network(old: Dataset, new: Dataset) -> bool:
    return old.kind is not new.kind or not new.kind.fits_same_network(old, new)
