"""docs/settings.md, from the fields of `Settings`."""

from collections.abc import Iterator
from typing import Literal, get_args, get_origin

from pydantic import SecretStr
from pydantic.fields import FieldInfo

from likewise_runtime.settings import Settings
from scripts.reference.markdown import table

_OTHERS = {
    "`LIKEWISE_API_KEY`": "The key that the client and the command line present.",
    "`LIKEWISE_CA_FILE`": "The authority that they trust for the gateway's certificate.",
    "`AWS_*`": "S3's region, endpoint and credentials: see [operations.md](operations.md).",
    "`RAY_AUTH_TOKEN`": "The same on Ray and in training, tagging and hierarchy, with "
    "`RAY_AUTH_MODE=token`.",
    "`HF_HOME`": "The model cache. With `HF_HUB_OFFLINE=1`, nothing is downloaded.",
}


def page() -> Iterator[str]:
    yield "# Settings"
    yield (
        "Each setting is an environment variable, and an empty one counts as unset. A command's\n"
        "options override them. With Helm, see [deployment.md](deployment.md#settings-and-secrets)."
    )
    rows = (
        [f"`LIKEWISE_{name.upper()}`", _default(field), _allowed(field), field.description]
        for name, field in Settings.model_fields.items()
    )
    yield table(["Variable", "Default", "Allowed", "Meaning"], rows)
    yield "## Other variables"
    yield table(["Variable", "Meaning"], _OTHERS.items())


def _default(field: FieldInfo) -> str:
    unset = field.default in (None, "", SecretStr(""))
    return "" if unset else f"`{field.default}`"


def _allowed(field: FieldInfo) -> str:
    if get_origin(field.annotation) is Literal:
        return ", ".join(f"`{choice}`" for choice in get_args(field.annotation))
    return " ".join(
        f"{word} {getattr(bound, name):,.0f}"
        for name, word in (("ge", "from"), ("le", "to"))
        for bound in field.metadata
        if hasattr(bound, name)
    )
