"""The protos' comments. Descriptors have none at run time, but the type stubs beside them do."""

import ast
from itertools import pairwise
from pathlib import Path

from likewise import v1


def comments() -> dict[str, str]:
    """By NAME for a message, an enum or a service, and by NAME.MEMBER for what it holds."""
    found = {}
    for stub in Path(v1.__path__[0]).glob("*.pyi"):
        for holder in ast.parse(stub.read_text(encoding="utf-8")).body:
            if isinstance(holder, ast.ClassDef):
                name = holder.name.removesuffix("Stub")
                found[name] = ast.get_docstring(holder) or ""
                found |= {f"{name}.{member}": text for member, text in _members(holder).items()}
    return {name: " ".join(text.split()) for name, text in found.items() if text}


def _members(holder: ast.ClassDef) -> dict[str, str]:
    found = {}
    for member, after in pairwise([*holder.body, None]):
        match member, after:
            case ast.FunctionDef(name=name) as getter, _:
                found[name] = ast.get_docstring(getter) or ""
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                found[name] = text
    return found
