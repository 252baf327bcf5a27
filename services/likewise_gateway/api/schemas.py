"""JSON Schemas of messages, as protobuf's JSON mapping writes them."""

from collections.abc import Mapping
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor

Json = dict[str, Any]

_F = FieldDescriptor
_LONG: Json = {"type": ["string", "integer"], "format": "int64"}
_SCALARS: dict[int, Json] = {
    _F.CPPTYPE_INT32: {"type": "integer", "format": "int32"},
    _F.CPPTYPE_UINT32: {"type": "integer", "minimum": 0},
    _F.CPPTYPE_INT64: _LONG,
    _F.CPPTYPE_UINT64: _LONG,
    _F.CPPTYPE_FLOAT: {"type": "number", "format": "float"},
    _F.CPPTYPE_DOUBLE: {"type": "number", "format": "double"},
    _F.CPPTYPE_BOOL: {"type": "boolean"},
    _F.CPPTYPE_STRING: {"type": "string"},
}
_WELL_KNOWN: dict[str, Json] = {
    "Timestamp": {"type": "string", "format": "date-time"},
    "Duration": {"type": "string", "pattern": r"^-?[0-9]+(\.[0-9]+)?s$"},
    "FieldMask": {"type": "string"},
    "Any": {"type": "object", "properties": {"@type": {"type": "string"}}},
}


def reference(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def listed(schema: Json) -> Json:
    return {"type": "array", "items": schema}


class Schemas:
    """Collects in `named` every message that it has been asked about."""

    def __init__(self, comments: Mapping[str, str]) -> None:
        self.named: dict[str, Json] = {}
        self._comments = comments

    def of(self, message: Descriptor) -> Json:
        if message.full_name.startswith("google.protobuf."):
            return _WELL_KNOWN.get(message.name, {})
        if message.name not in self.named:
            schema = self.named[message.name] = {"type": "object", **self.about(message.name)}
            schema["properties"] = {field.json_name: self.field(field) for field in message.fields}
        return reference(message.name)

    def field(self, field: FieldDescriptor) -> Json:
        holder, kind = field.containing_type, field.message_type
        if kind and kind.GetOptions().map_entry:
            values = self._single(kind.fields_by_name["value"])
            schema: Json = {"type": "object", "additionalProperties": values}
        else:
            schema = listed(self._single(field)) if field.is_repeated else self._single(field)
        return schema | self.about(f"{holder and holder.name}.{field.name}")

    def about(self, name: str) -> Json:
        return {"description": self._comments[name]} if name in self._comments else {}

    def _single(self, field: FieldDescriptor) -> Json:
        if field.message_type:
            return self.of(field.message_type)
        if field.enum_type:
            return {"type": "string", "enum": [value.name for value in field.enum_type.values]}
        if field.type == field.TYPE_BYTES:
            return {"type": "string", "contentEncoding": "base64"}
        return _SCALARS[field.cpp_type]
