"""The user's own blocks, kept in one file for use in any project."""

from collections.abc import Mapping
from pathlib import Path

import platformdirs
from pydantic import ValidationError

from layerloom.project.fragments import Fragment, merged_blocks, needed_blocks
from layerloom.project.graph import Block
from layerloom.runtime.base.errors import UserError, listed
from layerloom.runtime.base.files import read_json, write_json
from layerloom.storage.copied_nodes import upgraded


def library_path() -> Path:
    return platformdirs.user_data_path("Layerloom", False) / "blocks.json"


def read_library() -> dict[str, Block]:
    path = library_path()
    try:
        return upgraded(Fragment.model_validate(read_json(path))).blocks if path.exists() else {}
    except ValidationError as error:
        raise UserError(f"{path} is not a library of blocks. It has not been changed.") from error


def keep_block(blocks: Mapping[str, Block], name: str) -> None:
    """It replaces the library's block of that name, and takes the blocks within it along."""
    others = {key: block for key, block in read_library().items() if key != name}
    _write(merged_blocks(others, needed_blocks(blocks, [name]))[0])


def forget_block(name: str) -> None:
    others = {key: block for key, block in read_library().items() if key != name}
    if users := [key for key, block in others.items() if name in block.graph.block_names()]:
        raise UserError(f"{name} is part of {listed(users)} in your library. Remove that first.")
    _write(others)


def _write(blocks: dict[str, Block]) -> None:
    content = Fragment(layerloom_nodes=2, blocks=blocks).model_dump(
        mode="json", exclude={"graph", "exposed"}
    )
    write_json(library_path(), content)
