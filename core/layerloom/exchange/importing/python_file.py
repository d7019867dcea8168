"""Take a model out of a Python file, running only the statements that it depends on.

A tutorial's file often goes on to download data and train, and imports packages for that.
"""

import ast
import builtins
import symtable
import sys
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from torch import nn

from layerloom.project.user_code import classes_in
from layerloom.runtime.base.errors import UserError, listed

MODULE = "imported_model"
_DEFINITIONS = ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef


def load_model(path: Path, wanted: str, package: str) -> tuple[nn.Module, str, list[str]]:
    """The model, its title and notes. `wanted` is a class, a function, a variable or a call."""
    statements = ast.parse(path.read_bytes(), str(path)).body
    classes = classes_in(path)
    known = {name for each in statements for name in _bound(each)}
    name = wanted.partition("(")[0].strip()
    if name not in known:
        asks = f"has no {name!r}" if name else "needs a class after it, as in model.py:Net"
        raise UserError(f"{path} {asks}. Its classes are {listed(classes) or 'none'}.")
    try:
        expression = ast.parse(wanted.strip(), "<arguments>", "eval").body
    except SyntaxError as error:
        raise UserError(f"{wanted!r} is not a call such as Net(10, hidden=32).") from error
    found, notes = _evaluate(path, package, statements, expression), []
    if callable(found) and not isinstance(found, nn.Module):
        try:
            found = found()
        except TypeError as error:
            if "required" not in str(error):
                raise
            if (call := _own_call(statements, name)) is None:
                raise UserError(
                    f'{error}. Give them after the class, as in "{path.name}:{name}(10, 32)".'
                ) from error
            found = _evaluate(path, package, statements, call)
            notes.append(f"It is built as the file builds it: {ast.unparse(call)}.")
    if not isinstance(found, nn.Module):
        raise UserError(f"{name} in {path} gives a {type(found).__name__}, not an nn.Module.")
    kind = type(found).__name__
    return found, kind if name == "model" and kind in classes else name, notes


def _own_call(statements: list[ast.stmt], name: str) -> ast.Call | None:
    """Where the script itself builds the class."""
    outside = (each for each in statements if not isinstance(each, ast.ClassDef))
    nodes = (node for each in outside for node in ast.walk(each))
    calls = (node for node in nodes if isinstance(node, ast.Call))
    known = {bound for each in statements for bound in _bound(each)} | vars(builtins).keys()
    own = (each for each in calls if isinstance(each.func, ast.Name) and each.func.id == name)
    return next((each for each in own if _read(each) <= known), None)


def _evaluate(path: Path, package: str, statements: list[ast.stmt], expression: ast.expr) -> Any:
    statements = list(_opened(statements))
    needed, chosen = _read(expression) | {"*"}, set[int]()
    imported = {
        n for s in statements if isinstance(s, ast.Import | ast.ImportFrom) for n in _bound(s)
    }
    while more := {
        number
        for number, each in enumerate(statements)
        if number not in chosen and needed & {*_bound(each), *(_changed(each) - imported)}
    }:
        chosen |= more
        needed = needed.union(*(_read(statements[number]) for number in more))
    module = sys.modules[MODULE] = ModuleType(MODULE)
    module.__file__, module.__package__ = str(path), package
    body = [statements[number] for number in sorted(chosen)]
    exec(compile(ast.Module(body, []), str(path), "exec"), vars(module))
    return eval(compile(ast.Expression(expression), "<arguments>", "eval"), vars(module))


def _opened(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    """One import to a statement, and the part under `if __name__ == "__main__"` as plain ones."""
    for each in statements:
        if isinstance(each, ast.Import):
            yield from (ast.copy_location(ast.Import([alias]), each) for alias in each.names)
        elif isinstance(each, ast.If) and "__name__" in _read(each.test):
            defined = {name for other in statements if other is not each for name in _bound(other)}
            yield from (inner for inner in each.body if defined.isdisjoint(_bound(inner)))
        elif not isinstance(each, ast.For | ast.While):
            yield each


def _bound(node: ast.AST) -> Iterator[str]:
    if isinstance(node, _DEFINITIONS):
        yield node.name
    elif isinstance(node, ast.ImportFrom) and node.module == "__future__":
        yield "*"
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    elif not isinstance(node, ast.comprehension):
        for child in ast.iter_child_nodes(node):
            yield from _bound(child)


def _changed(statement: ast.stmt) -> set[str]:
    """The variable that `x.a = ...`, `x[k] = ...` or `x.method(...)` may change."""
    if isinstance(statement, ast.Assign):
        target = statement.targets[0]
    elif isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        target = statement.value.func
    else:
        return set()
    is_part = isinstance(target, ast.Attribute | ast.Subscript)
    while isinstance(target, ast.Attribute | ast.Subscript):
        target = target.value
    return {target.id} if is_part and isinstance(target, ast.Name) else set()


def _read(node: ast.AST) -> set[str]:
    """The global names that it uses."""
    names, tables = set(), [symtable.symtable(ast.unparse(node), "", "exec")]
    while tables:
        tables += (table := tables.pop()).get_children()
        names |= {s.get_name() for s in table.get_symbols() if s.is_global() and s.is_referenced()}
    return names
