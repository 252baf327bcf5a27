"""The OpenAPI document of the RPCs and the storefront's routes, made from the descriptors."""

from functools import cache
from importlib.metadata import version

from google.protobuf.descriptor import MethodDescriptor
from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from likewise.keys import role_name
from likewise_gateway.api import routes
from likewise_gateway.api.bodies import dumped
from likewise_gateway.api.comments import comments
from likewise_gateway.api.connect import JSON, LINES
from likewise_gateway.api.failures import STATUSES, name_of
from likewise_gateway.api.methods import proto_files, public_methods
from likewise_gateway.api.schemas import Json, Schemas, listed, reference
from likewise_gateway.policy import role_of

_TEXT: Json = {"type": "string"}
_FILE: Json = {"type": "string", "format": "binary"}
_FAILED = {"default": {"$ref": "#/components/responses/Failure"}}


async def response() -> Response:
    return Response(await run_in_threadpool(_document), media_type=JSON)


@cache
def _document() -> bytes:
    schemas = Schemas(comments())
    paths = {route.path: {route.verb.lower(): _route(route, schemas)} for route in routes.ROUTES}
    paths |= {path: {"post": _rpc(method, schemas)} for path, method in public_methods().items()}
    # An operation's result is an `Any`, so no RPC leads to its message.
    for file in proto_files():
        for name, message in file.message_types_by_name.items():
            if not name.endswith(("Request", "Response")):
                schemas.of(message)
    services = sorted({method.containing_service.name for method in public_methods().values()})
    about = (
        "The storefront's routes, and every RPC by the Connect protocol. Requests take a field's "
        "name in lowerCamelCase or as the proto file has it."
    )
    return dumped(
        {
            "openapi": "3.1.0",
            "info": {"title": "Likewise", "version": version("likewise"), "description": about},
            "servers": [{"url": "/"}],
            "tags": [
                {"name": "Storefront", "description": "Cacheable routes for a shop's pages."},
                *({"name": name, **schemas.about(name)} for name in services),
            ],
            "security": [{"key": []}, {}],
            "paths": paths,
            "components": {
                "schemas": schemas.named | _storefront_schemas(),
                "responses": {"Failure": _reply("What went wrong.", JSON, reference("Error"))},
                "securitySchemes": {
                    "key": {"type": "http", "scheme": "bearer"},
                    "publishableKey": {"type": "apiKey", "in": "query", "name": routes.KEY},
                },
            },
        }
    )


def _reply(description: str, media_type: str, schema: Json) -> Json:
    return {"description": description, "content": {media_type: {"schema": schema}}}


def _does(method: MethodDescriptor, schemas: Schemas) -> str:
    return str(schemas.about(f"{method.containing_service.name}.{method.name}")["description"])


def _rpc(method: MethodDescriptor, schemas: Schemas) -> Json:
    request, reply = schemas.of(method.input_type), schemas.of(method.output_type)
    kinds = (JSON, LINES) if method.client_streaming else (JSON,)
    success = _reply("The reply.", JSON, reply)
    if method.server_streaming:
        success = _reply('A reply a line. After a failure the last has "error".', LINES, reply)
    return {
        "operationId": method.name,
        "tags": [method.containing_service.name],
        "description": f"{_does(method, schemas)} Least role: {role_name(role_of(method))}.",
        "requestBody": {"required": True, "content": {kind: {"schema": request} for kind in kinds}},
        "responses": {"200": success, **_FAILED},
    }


def _route(route: routes.Route, schemas: Schemas) -> Json:
    parameters = []
    for name, field in route.parameters.items():
        schema, in_path = schemas.field(field), f"{{{name}}}" in route.path
        parameter = {"name": name, "description": schema.pop("description"), "schema": schema}
        where = {"in": "path", "required": True, "schema": _TEXT} if in_path else {"in": "query"}
        parameters.append(parameter | where)
    shape = {routes.MENU: "StorefrontMenu", routes.NODE_ITEMS: "StorefrontPage"}
    success = _reply("The reply.", JSON, reference(shape.get(route, "StorefrontMatches")))
    if route is routes.IMAGE:
        success = _reply("A JPEG or a PNG.", "image/*", _FILE)
    operation: Json = {
        "operationId": route.name,
        "tags": ["Storefront"],
        "description": _does(route.method, schemas),
        "security": [{"publishableKey": []}, {"key": []}, {}],
        "parameters": parameters,
        "responses": {"200": success, **_FAILED},
    }
    if route is routes.PHOTO:
        forms = {"image/*": _FILE, "multipart/form-data": _record(photo=_FILE)}
        content = {kind: {"schema": schema} for kind, schema in forms.items()}
        return operation | {"requestBody": {"required": True, "content": content}}
    operation["responses"]["304"] = {"description": "As it was when it had this ETag."}
    return operation


def _record(optional: Json | None = None, **required: Json) -> Json:
    return {"type": "object", "required": [*required], "properties": required | (optional or {})}


def _storefront_schemas() -> dict[str, Json]:
    """Those of `replies`."""
    plain = {"type": ["string", "number", "boolean"]}
    product: dict[str, Json] = {
        "item_id": _TEXT,
        "title": _TEXT,
        "image_url": {"type": ["string", "null"], "format": "uri"},
        "attributes": {"type": "object", "additionalProperties": plain},
    }
    priced, count = {"currency": _TEXT}, {"type": "integer"}
    nodes = listed(reference("StorefrontNode"))
    return {
        "Error": _record(code={"enum": [*map(name_of, STATUSES)], **_TEXT}, message=_TEXT),
        "StorefrontProduct": _record(priced, **product),
        "StorefrontMatch": _record(priced, **product, distance={"type": "number"}),
        "StorefrontMatches": _record(matches=listed(reference("StorefrontMatch"))),
        "StorefrontPage": _record(
            items=listed(reference("StorefrontProduct")), next_page_token=_TEXT
        ),
        "StorefrontNode": _record(id=_TEXT, name=_TEXT, item_count=count, children=nodes),
        "StorefrontMenu": _record(version=count, nodes=nodes),
    }
