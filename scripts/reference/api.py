"""docs/api.md, from the protos and their comments: what the gateway serves."""

import subprocess
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from pathlib import Path

from google.protobuf import descriptor_pb2 as pb

from likewise.v1 import common_pb2
from scripts.reference.markdown import prose, table

PROTOS = Path(__file__).resolve().parents[2] / "protos"

_OWN = ".likewise.v1."
_File, _Message, _Field = pb.FileDescriptorProto, pb.DescriptorProto, pb.FieldDescriptorProto


def page() -> Iterator[str]:
    files = sorted(_compiled(), key=lambda file: (Path(file.name).stem != "common", file.name))
    # What only the services exchange is left out. The rest includes operations' results.
    hidden = _reached(files, internal=True) - _reached(files, internal=False)
    yield "# API"
    yield (
        "The gRPC package `likewise.v1`, as the gateway serves it. [client.md](client.md) has\n"
        "examples, and [access.md](access.md) explains the roles."
    )
    services = [(s, _Comments(file)) for file in files for s in file.service]
    rows = ([_link(s.name), comments(_File.SERVICE_FIELD_NUMBER, 0)] for s, comments in services)
    yield table(["Service", "Does"], rows)
    for file in files:
        yield from _file(file, hidden)


def _compiled() -> list[_File]:
    """The generated stubs have no comments, so this asks the compiler."""
    names = [path.relative_to(PROTOS).as_posix() for path in PROTOS.rglob("*.proto")]
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "descriptors")
        command = [sys.executable, "-m", "grpc_tools.protoc", f"-I{PROTOS}", f"-o{output}"]
        subprocess.run([*command, "--include_source_info", *names], check=True)
        return list(pb.FileDescriptorSet.FromString(output.read_bytes()).file)


class _Comments:
    def __init__(self, file: _File) -> None:
        self._texts = {tuple(at.path): at.leading_comments for at in file.source_code_info.location}

    def __call__(self, *path: int) -> str:
        return prose(textwrap.dedent(self._texts.get(path, "")).strip())


def _respondents(method: pb.MethodDescriptorProto) -> str:
    return ", respondent" if method.options.Extensions[common_pb2.for_respondents] else ""


def _role(method: pb.MethodDescriptorProto) -> str:
    role = common_pb2.Role.Name(method.options.Extensions[common_pb2.role])
    return role.removeprefix("ROLE_").lower()


def _reached(files: list[_File], internal: bool) -> set[str]:
    """The types that the internal RPCs, or the others, send and receive."""
    messages = {_OWN + message.name: message for file in files for message in file.message_type}
    methods = [method for file in files for service in file.service for method in service.method]
    chosen = [method for method in methods if (_role(method) == "internal") == internal]
    waiting, found = [name for m in chosen for name in (m.input_type, m.output_type)], set()
    while waiting:
        if (name := waiting.pop()) not in found:
            found.add(name)
            waiting += [field.type_name for field in messages.get(name, _Message()).field]
    return found


def _file(file: _File, hidden: set[str]) -> Iterator[str]:
    comments = _Comments(file)
    topic = Path(file.name).stem
    title = "Conventions" if topic == "common" else topic.capitalize()
    yield f"## {file.service[0].name if file.service else title}"
    yield comments(_File.SYNTAX_FIELD_NUMBER)
    for service in file.service:
        at = _File.SERVICE_FIELD_NUMBER, 0, service.METHOD_FIELD_NUMBER
        rows = (
            [
                f"`{method.name}`",
                _role(method) + _respondents(method),
                "stream of " * method.client_streaming + _link(method.input_type),
                "stream of " * method.server_streaming + _link(method.output_type),
                comments(*at, number),
            ]
            for number, method in enumerate(service.method)
            if _role(method) != "internal"
        )
        yield table(["RPC", "Role", "Request", "Response", "Does"], rows)
    for number, message in enumerate(file.message_type):
        if _OWN + message.name not in hidden:
            at = _File.MESSAGE_TYPE_FIELD_NUMBER, number
            yield from (f"### {message.name}", comments(*at))
            rows = (
                [f"`{f.name}`", _type(message, f), comments(*at, message.FIELD_FIELD_NUMBER, n)]
                for n, f in enumerate(message.field)
            )
            yield table(["Field", "Type", "Meaning"], rows)
    for number, enum in enumerate(file.enum_type):
        if _OWN + enum.name not in hidden:
            at = _File.ENUM_TYPE_FIELD_NUMBER, number
            yield from (f"### {enum.name}", comments(*at))
            rows = (
                [f"`{value.name}`", comments(*at, enum.VALUE_FIELD_NUMBER, n)]
                for n, value in enumerate(enum.value)
            )
            yield table(["Value", "Meaning"], rows)


def _type(message: _Message, field: _Field) -> str:
    for nested in message.nested_type:
        if field.type_name.endswith(f".{message.name}.{nested.name}"):
            if not nested.options.map_entry:
                raise ValueError(f"{field.type_name}: nested messages get no section")
            return "map of " + " to ".join(_type(nested, part) for part in nested.field)
    scalar = _Field.Type.Name(field.type).removeprefix("TYPE_").lower()
    name = _link(field.type_name) if field.type_name else scalar
    if field.proto3_optional:
        return f"optional {name}"
    if field.HasField("oneof_index"):
        return f"{name}; one of `{message.oneof_decl[field.oneof_index].name}`"
    return f"list of {name}" if field.label == _Field.LABEL_REPEATED else name


def _link(name: str) -> str:
    name = name.removeprefix(_OWN)
    return name.lstrip(".") if "." in name else f"[{name}](#{name.lower()})"
