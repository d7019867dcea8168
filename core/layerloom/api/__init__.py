"""What `import layerloom` offers: the command line's workflows, for scripts and notebooks."""

from layerloom.api.projects import Project, allow_python, new, open
from layerloom.api.runs import Run, load, train
from layerloom.runtime.base.errors import UserError

__all__ = ["Project", "Run", "UserError", "allow_python", "load", "new", "open", "train"]
