"""Templates, and the filters that put numbers and names into words."""

import re
from collections.abc import Sequence
from datetime import UTC
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
from google.protobuf.timestamp_pb2 import Timestamp
from markupsafe import Markup
from starlette.requests import Request
from starlette.responses import HTMLResponse

from likewise.v1 import catalog_pb2
from likewise_formats.feeds import FORMAT_LABELS
from likewise_gateway.web import assets
from likewise_gateway.web.wording import in_plain_words


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def sentence(message: str) -> str:
    """The API's messages are written to follow "Error: "."""
    return message[:1].upper() + message[1:] + ("" if message.endswith((".", "?")) else ".")


def _moment(time: Timestamp) -> Markup:
    """The browser rewrites it in its own time zone."""
    when = time.ToDatetime(UTC).replace(microsecond=0)
    return Markup('<time datetime="{}">{}</time>').format(when.isoformat(), f"{when:%F %R} UTC")


def _labelled(rows: Markup, headings: Sequence[str]) -> Markup:
    """Gives each cell its column's heading, which a phone shows beside it."""
    labels = iter(headings)

    def label(tag: re.Match[str]) -> str:
        nonlocal labels
        if tag[0] == "<tr":
            labels = iter(headings)
        elif (heading := next(labels, "").lstrip("#")) not in ("", "Actions"):
            return tag[0] + str(Markup(' data-label="{}"').format(heading))
        return tag[0]

    return Markup(re.sub(r"<t[rhd](?=[\s>])", label, rows))


def state_name(state: catalog_pb2.TagState.ValueType) -> str:
    return catalog_pb2.TagState.Name(state).removeprefix("TAG_STATE_").lower()


_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals["static"] = assets.PREFIX
_templates.filters.update(
    counted=counted,
    sentence=sentence,
    moment=_moment,
    labelled=_labelled,
    plainly=lambda message: sentence(in_plain_words(message)),
    title_of=lambda record: record.title or record.name,
    state_name=state_name,
    format_name=lambda name: FORMAT_LABELS.get(name, name.capitalize()),
    number="{:,}".format,
    percent="{:.0%}".format,
    exact=lambda text: quote(text, safe=""),
    trail=" \N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK} ".join,
)


def render(template: str, /, **values: Any) -> HTMLResponse:
    return HTMLResponse(_templates.get_template(template).render(values))


def wants_json(request: Request) -> bool:
    return request.headers.get("accept") == "application/json"
