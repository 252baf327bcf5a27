"""Changing the draft taxonomy."""

import io
from collections.abc import Callable

from starlette.responses import Response

from likewise.v1 import hierarchy_pb2 as pb
from likewise_formats.errors import FormatError
from likewise_formats.limits import MIB
from likewise_formats.menu_paths import parse_paths, read_paths
from likewise_gateway.web.areas.tree import get_node
from likewise_gateway.web.failures import if_ready
from likewise_gateway.web.page_links import LIST_PAGE
from likewise_gateway.web.routes import Area
from likewise_gateway.web.views import sentence
from likewise_gateway.web.visit import Visit
from likewise_runtime.errors import InvalidArgument

area = Area("/c/{catalog}/tree")

_REBUILT_WHILE_WAITING = 20_000


def _edit(visit: Visit, request: pb.EditTreeRequest) -> Response:
    edit = visit.rpc.hierarchy.EditTree(request).edit
    return _stay(visit, edit, sentence(edit.description))


def _stay(visit: Visit, edit: pb.TreeEdit, notice: str) -> Response:
    """People keep their place, unless the edit has taken it away."""
    if visit.text("then"):
        return visit.done(visit.return_url(), notice)
    here = if_ready(lambda: get_node(visit, visit.text("node")))
    return visit.done(visit.url("/tree", node=here.node.id if here else edit.node_id), notice)


@area.post("/rename")
def rename(visit: Visit) -> Response:
    edit = pb.RenameNode(node_id=visit.text("node"), name=visit.text("name").strip())
    return _edit(visit, pb.EditTreeRequest(rename=edit))


@area.post("/merge")
def merge(visit: Visit) -> Response:
    if len(ids := visit.exact("group")) < 2:
        raise InvalidArgument("select at least two groups to merge")
    edit = pb.MergeNodes(node_ids=ids, name=visit.text("name").strip())
    return _edit(visit, pb.EditTreeRequest(merge=edit))


@area.post("/split")
def split(visit: Visit) -> Response:
    nest = visit.text("where") == "inside"
    if visit.text("offered") and get_node(visit, visit.text("node")).node.child_count:
        return visit.done(visit.url("/tree", node=visit.text("node")), "It was split already.")
    edit = pb.SplitNode(node_id=visit.text("node"), parts=visit.number("parts"), nest=nest)
    made = visit.rpc.hierarchy.EditTree(pb.EditTreeRequest(split=edit)).edit
    shown = edit.node_id if nest else visit.text("parent")
    return visit.done(visit.url("/tree", node=shown), sentence(made.description))


@area.post("/pin")
def pin(visit: Visit) -> Response:
    edit = pb.PinNode(node_id=visit.text("node"), pinned=bool(visit.text("pinned")))
    return _edit(visit, pb.EditTreeRequest(pin=edit))


@area.post("/move-items")
def move_items(visit: Visit) -> Response:
    edit = pb.MoveItems(
        item_ids=visit.chosen("item", "product"),
        node_id=visit.chosen("target", "destination")[0],
        new_node_name=visit.text("name").strip(),
    )
    return _edit(visit, pb.EditTreeRequest(move_items=edit))


@area.post("/move")
def move_node(visit: Visit) -> Response:
    target = visit.chosen("target", "destination")[0]
    edit = pb.MoveNode(node_id=visit.text("node"), parent_id=target)
    return _edit(visit, pb.EditTreeRequest(move_node=edit))


@area.post("/release")
def release(visit: Visit) -> Response:
    return _edit(visit, pb.EditTreeRequest(release=pb.ReleaseNode(node_id=visit.text("node"))))


@area.post("/adopt")
def adopt(visit: Visit) -> Response:
    """Only what was changed is a decision, so that unticking a branch takes all under it along."""
    ticked = set(visit.exact("place"))
    started = visit.client.tree.adopt(
        collections=[path for path in visit.exact("was_place") if path not in ticked],
        places=[path for path in visit.exact("was_collection") if path in ticked],
    )
    return visit.follow(started, visit.url("/tree"), visit.url("/tree/start"))


@area.post("/paths")
def add_paths(visit: Visit) -> Response:
    return _add(visit, "the list", lambda: parse_paths(visit.text("paths").splitlines()))


@area.post("/paths/upload", file_bytes=MIB)
def upload_paths(visit: Visit) -> Response:
    upload = visit.file("file")
    data = upload.file.read()
    return _add(visit, upload.filename or "", lambda: read_paths(lambda: io.BytesIO(data)))


def _add(visit: Visit, source: str, read: Callable[[], list[list[str]]]) -> Response:
    try:
        paths = read()
    except FormatError as error:
        raise InvalidArgument(f"{source}: {error}") from None
    edit = visit.client.tree.add_paths(paths)
    if visit.client.tree.get().item_count > _REBUILT_WHILE_WAITING:
        notice = f"{sentence(edit.description)} Products will be filed there in a few minutes."
        return visit.done(visit.url("/tree"), notice)
    return visit.follow(visit.client.tree.build(), visit.url("/tree"))


@area.post("/undo")
def undo(visit: Visit) -> Response:
    request = pb.UndoEditRequest(edit_version=visit.number("version"))
    edit = visit.rpc.hierarchy.UndoEdit(request).edit
    return _stay(visit, edit, sentence(f"undone: {edit.description}"))


@area.post("/rebuild")
def rebuild(visit: Visit) -> Response:
    settings = pb.TreeSettings(
        method=visit.text("method"), depth=visit.number("depth"), width=visit.number("width")
    )
    request = pb.BuildTreeRequest(settings=settings, fresh=bool(visit.text("fresh")))
    return visit.follow(visit.rpc.hierarchy.BuildTree(request).operation, visit.url("/tree"))


@area.get("/history")
def history(visit: Visit) -> Response:
    request = pb.ListEditsRequest(page_size=LIST_PAGE, page_token=visit.pager.token)
    reply = visit.rpc.hierarchy.ListEdits(request)
    return visit.page("history.html", place=get_node(visit, ""), reply=reply)
