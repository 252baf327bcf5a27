"""Public Python names with their parameters, and whether calls written for them still fit."""

import ast
import inspect
import pkgutil
import re
from enum import EnumType
from importlib import import_module
from inspect import Parameter
from pathlib import Path

# Besides what the docs give by its full path.
DOCUMENTED = {
    "likewise_cli.cluster.local": "is_serving",
    "likewise_cli.progress": "settle follow",
    "likewise_cli.target": "pass_target",
    "likewise_runtime.context": "Context.blob_prefix Context.features Context.items Context.lock "
    "Context.once Context.read Context.vectors Context.write",
    "likewise_runtime.errors": "Aborted Unavailable",
    "likewise_runtime.paging": "page page_of",
    "likewise_runtime.service": "Run.compute Run.progress Run.write",
    "likewise_runtime.transaction": "Transaction.emit Transaction.schedule Transaction.start",
}


def public_names(root: Path, docs: str):
    """The client package, every `__all__`, and what the docs name."""
    for file in sorted([*root.glob("libs/**/*.py"), *root.glob("services/**/*.py")]):
        parts = file.relative_to(root).with_suffix("").parts[1:]
        module = ".".join(parts).removesuffix(".__init__")
        if "__all__" in file.read_text():
            yield from (f"{module}.{name}" for name in import_module(module).__all__)
        elif parts[0] == "likewise" and len(parts) == 2 and not parts[1].startswith("_"):
            yield from (f"{module}.{name}" for name in _defined(file))
    yield from re.findall(r"`(likewise_\w+(?:\.\w+)+)`", docs)
    yield from (f"{module}.{n}" for module, names in DOCUMENTED.items() for n in names.split())


def described(name: str):
    """A line for the name, and for a class one for each of its members."""
    thing = pkgutil.resolve_name(name)
    yield name + _parameters(thing)
    if inspect.isclass(thing) and not name.startswith("likewise.client."):
        for member in _members(thing):
            yield f"{name}.{member}{_parameters(getattr(thing, member, None))}"


def breach(line: str) -> str:
    """Why a program that relies on this line would fail today, or nothing."""
    name, bracket, parameters = line.partition("(")
    owner, _, member = name.rpartition(".")
    try:
        if not bracket and member in _members(pkgutil.resolve_name(owner)):
            return ""
        thing = pkgutil.resolve_name(name)
        if bracket:
            _check_calls(ast.parse(f"def f({parameters}: pass").body[0].args, thing)
    except (ImportError, AttributeError, TypeError) as error:
        return f"{line}: {error}"
    return ""


def _check_calls(then: ast.arguments, thing) -> None:
    now = inspect.signature(thing)
    unnamed, either = [a.arg for a in then.posonlyargs], [a.arg for a in then.args]
    ordered, named = unnamed + either, [a.arg for a in then.kwonlyargs]
    bound = now.bind(*ordered, **dict.fromkeys(named)).arguments
    if moved := [name for name in either if bound.get(name) != name]:
        raise TypeError(f"{moved[0]} has another name or place")
    now.bind(*unnamed, **dict.fromkeys(either + named))
    needed = [name for name, default in zip(named, then.kw_defaults, strict=True) if not default]
    now.bind(*ordered[: len(ordered) - len(then.defaults)], **dict.fromkeys(needed))


def _defined(file: Path):
    for node in ast.parse(file.read_text()).body:
        for target in getattr(node, "targets", [getattr(node, "target", node)]):
            name = getattr(target, "name", "") or getattr(target, "id", "")
            is_type_variable = ast.unparse(getattr(node, "value", node)).startswith("TypeVar")
            if name and not name.startswith("_") and not is_type_variable:
                yield name


def _members(cls) -> set[str]:
    found = set()
    for base in getattr(cls, "__mro__", ()):
        if base.__module__.startswith("likewise"):
            found |= {*vars(base), *inspect.get_annotations(base)}
            if "__init__" in vars(base) and "__dataclass_fields__" not in vars(base):
                found.update(re.findall(r"self\.(\w+)(?::.+)? = ", inspect.getsource(base)))
    return {name for name in found if not name.startswith("_")}


def _parameters(thing) -> str:
    if not (inspect.isfunction(thing) or inspect.ismethod(thing) or inspect.isclass(thing)):
        return ""
    if isinstance(thing, EnumType):
        return ""
    try:
        signature = inspect.signature(thing)
    except ValueError:
        return ""
    bare = [
        Parameter(one.name, one.kind, default=one.default if one.default is one.empty else ...)
        for one in signature.parameters.values()
    ]
    return str(inspect.Signature(bare)).replace("Ellipsis", "...")
