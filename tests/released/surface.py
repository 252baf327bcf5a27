"""What users type and scrape, a line for each thing. It runs on the released code too."""

import json
import re
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, get_args, get_origin

import click
import httpx
import yaml
from prometheus_client.parser import text_string_to_metric_families

from likewise import Client
from likewise.stubs import SERVICES, descriptor_of
from likewise.v1 import common_pb2
from likewise_cli.cluster.processes import free_port
from likewise_cli.main import cli
from likewise_cli.system import System
from likewise_gateway.web.app import create_app
from likewise_runtime.settings import Settings


def commands(command=cli, path="likewise"):
    """Each is listed with what it requires, so that a new requirement is a loss too."""
    required = [one for one in command.params if one.required]
    arguments = [one for one in command.params if isinstance(one, click.Argument)]
    names = {one: f"#{place}" for place, one in enumerate(arguments, 1)}
    yield path
    for one in command.params:
        for name in [names[one]] if one in names else one.opts + one.secondary_opts:
            takes = "" if getattr(one, "is_flag", False) else " VALUE"
            yield f"{path} {name}{takes}"
            if one.multiple or one.nargs == -1:
                yield f"{path} {name} VALUE..."
            yield from (f"{path} {name} {choice}" for choice in getattr(one.type, "choices", ()))
    if not isinstance(command, click.Group) or command.invoke_without_command:
        yield " ".join([f"{path} requires:", *(names.get(one, one.opts[-1]) for one in required)])
    for name, below in getattr(command, "commands", {}).items():
        yield from commands(below, f"{path} {name}")


def settings():
    for name, field in Settings.model_fields.items():
        yield f"LIKEWISE_{name.upper()}"
        if get_origin(field.annotation) is Literal:
            yield from (f"LIKEWISE_{name.upper()}={one}" for one in get_args(field.annotation))


def routes():
    """Not the mount of the static files, whose path holds a hash of them."""
    with Client("127.0.0.1:0") as client:
        for route in create_app(client, Settings()).routes:
            path = re.sub(r"\{\w+", "{", route.path)
            yield from (f"{method} {path}" for method in getattr(route, "methods", ()))
    if find_spec("likewise_gateway.api"):
        from likewise_gateway.api.routes import ROUTES

        yield from (f"{route.verb} " + re.sub(r"\{\w+", "{", route.path) for route in ROUTES)


def rpcs():
    """Who may call each, which `buf breaking` does not compare."""
    others = ("operations", "access", "changes", "webhooks", "sources", "storefront")
    for name in (*SERVICES, *(one for one in others if find_spec(f"likewise.v1.{one}_pb2"))):
        for method in descriptor_of(name).methods:
            least = method.GetOptions().Extensions[common_pb2.role]
            for role in range(least, common_pb2.ROLE_INTERNAL):
                yield f"{method.full_name} {common_pb2.Role.Name(role)}"


def helm_values(chart: Path):
    schema = json.loads((chart / "values.schema.json").read_text())

    def allowed(part, path):
        if "$ref" in part:
            part = schema["definitions"][part["$ref"].rpartition("/")[2]]
        yield from (f"{path}={choice}" for choice in part.get("enum", ()))
        for name, below in part.get("properties", {}).items():
            yield f"{path}.{name}"
            yield from allowed(below, f"{path}.{name}")

    def given(values, path):
        for name, below in values.items():
            yield f"{path}.{name}"
            yield from given(below, f"{path}.{name}") if isinstance(below, dict) else ()

    yield from allowed(schema, "")
    yield from given(yaml.safe_load((chart / "values.yaml").read_text()), "")


def metrics():
    port = free_port()
    with (
        tempfile.TemporaryDirectory() as home,
        System(Settings(home=home, metrics_port=port)) as system,
        Client(system.address) as client,
    ):
        client.operations.settle()
        page = httpx.get(f"http://127.0.0.1:{port}/metrics", trust_env=False, timeout=60).text
    for family in text_string_to_metric_families(page):
        if family.name.startswith("likewise_"):
            yield f"{family.name} {family.type}"
            yield from (f"{family.name}{{{label}}}" for s in family.samples for label in s.labels)


def surface(root: Path) -> dict[str, list[str]]:
    parts = {
        "commands": commands(),
        "settings": settings(),
        "routes": routes(),
        "rpcs": rpcs(),
        "helm": helm_values(root / "charts" / "likewise"),
        "metrics": metrics(),
    }
    return {kind: sorted(set(lines)) for kind, lines in parts.items()}
