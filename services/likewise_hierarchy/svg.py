"""A dendrogram as a self-contained SVG picture: the root on the left, thumbnails on the right."""

import base64
import re
import textwrap
from xml.etree.ElementTree import Element, SubElement, tostring

import grpc

from likewise.v1 import catalog_pb2
from likewise.v1 import hierarchy_pb2 as pb
from likewise_runtime.context import Context

_MARGIN, _BRANCHES, _LABELS = 16, 360, 380
_THUMBNAIL, _STEP = 56, 62
_LONGEST_LABEL = 44
_NOT_IN_XML = re.compile("[\x00-\x1f\ufffe\uffff]")


def draw(context: Context, catalog: str, title: str, layout: pb.GetDendrogramResponse) -> bytes:
    shown = [item for tip in layout.tips for item in tip.representative_item_ids]
    items = {item.id: item for item in context.items(catalog, shown)}
    columns = max((len(tip.representative_item_ids) for tip in layout.tips), default=0)
    tips_x = _MARGIN + _BRANCHES
    labels_x = tips_x + 8 + columns * _STEP + 6
    width, height = labels_x + _LABELS, 2 * _MARGIN + _STEP * max(1, len(layout.tips))
    svg = _element(None, "svg", xmlns="http://www.w3.org/2000/svg", width=width, height=height)
    svg.attrib |= {"viewBox": f"0 0 {width} {height}", "font-family": "system-ui, sans-serif"}
    _element(svg, "title", f"Dendrogram of {title}")
    _element(svg, "rect", width=width, height=height, fill="#fff")
    top = max((join.height for join in layout.joins), default=1)

    def x(level: float) -> str:
        return f"{tips_x - _BRANCHES * level / top:.1f}"

    def y(position: float) -> float:
        return round(_MARGIN + _STEP * (position + 0.5), 1)

    for join in layout.joins:
        start = f"M{x(join.first_height)} {y(join.first_position)}"
        path = f"{start}H{x(join.height)}V{y(join.second_position)}H{x(join.second_height)}"
        _element(svg, "path", d=path, fill="none", stroke="#475569", stroke_width=1.5)
    for position, tip in enumerate(layout.tips):
        present = (items[item] for item in tip.representative_item_ids if item in items)
        for column, item in enumerate(present):
            corner = {"x": tips_x + 8 + column * _STEP, "y": y(position) - _THUMBNAIL / 2}
            if link := _thumbnail(context, catalog, item):
                _element(svg, "image", "", href=link, width=_THUMBNAIL, height=_THUMBNAIL, **corner)
            else:
                _add_word_card(svg, item.title or item.id, **corner)
        name = tip.name if len(tip.name) <= _LONGEST_LABEL else tip.name[: _LONGEST_LABEL - 1] + "…"
        count = f"{tip.size:,} item{'' if tip.size == 1 else 's'}"
        _element(svg, "text", name, x=labels_x, y=y(position) - 2, font_size=15, fill="#0f172a")
        _element(svg, "text", count, x=labels_x, y=y(position) + 15, font_size=12, fill="#475569")
    if not layout.tips:
        _element(svg, "text", "No items yet", x=_MARGIN, y=y(0), font_size=15)
    picture: bytes = tostring(svg, encoding="utf-8")
    return picture


def _element(parent: Element | None, tag: str, text: str = "", /, **attributes: object) -> Element:
    named = {name.replace("_", "-"): str(value) for name, value in attributes.items()}
    element = Element(tag, named) if parent is None else SubElement(parent, tag, named)
    element.text = _NOT_IN_XML.sub(" ", text)
    return element


def _add_word_card(svg: Element, title: str, x: float, y: float) -> None:
    card = _element(svg, "svg", x=x, y=y, width=_THUMBNAIL, height=_THUMBNAIL)
    _element(card, "title", title)
    _element(card, "rect", width=_THUMBNAIL, height=_THUMBNAIL, rx=4, fill="#f1f5f9")
    for row, line in enumerate(textwrap.wrap(title, 11, max_lines=4, placeholder="…")):
        _element(card, "text", line, x=3, y=14 + 11 * row, font_size=9, fill="#0f172a")


def _thumbnail(context: Context, catalog: str, item: catalog_pb2.Item) -> str:
    """A data URL, or nothing for an item that has no photo or has just been deleted."""
    if not item.image_hashes:
        return ""
    request = catalog_pb2.GetImageRequest(catalog=catalog, hash=item.image_hashes[0], max_side=96)
    try:
        image = context.peers.catalog.GetImage(request)
    except grpc.RpcError as error:
        if error.code() != grpc.StatusCode.NOT_FOUND:
            raise
        return ""
    return f"data:{image.media_type};base64,{base64.b64encode(image.data).decode()}"
