"""Nodes and blocks as the clipboard and the library hold them."""

from pydantic import ValidationError

from layerloom.analysis.migration import from_format_1
from layerloom.project.document import Project
from layerloom.project.fragments import Fragment
from layerloom.project.limits import MAX_PROJECT_BYTES
from layerloom.runtime.base.errors import UserError


def read_fragment(text: str) -> Fragment:
    if len(text) > MAX_PROJECT_BYTES:
        raise UserError(f"The clipboard holds over {MAX_PROJECT_BYTES // 10**6} MB, the limit.")
    try:
        return upgraded(Fragment.model_validate_json(text))
    except ValidationError as error:
        if "layerloom_nodes" not in text:
            raise UserError("The clipboard holds no nodes. Copy some first.") from error
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "the top"
        raise UserError(f"The copied nodes are damaged at {place}: {first['msg']}.") from error


def upgraded(fragment: Fragment) -> Fragment:
    if fragment.layerloom_nodes != 1:
        return fragment
    project = from_format_1(Project(graph=fragment.graph, blocks=fragment.blocks))
    return fragment.replace(layerloom_nodes=2, graph=project.graph, blocks=project.blocks)
