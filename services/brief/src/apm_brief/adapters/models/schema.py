"""An answer's JSON Schema in the narrow form that every provider's strict mode takes."""

from functools import cache
from typing import Any

from pydantic import BaseModel

_KEPT = ("type", "description", "enum")  # bounds and defaults are left to our own reading of the answer


@cache
def strict_schema(shape: type[BaseModel]) -> dict[str, Any]:
    """Every property is required, no other is allowed, and there is no `$ref`."""
    whole = shape.model_json_schema(mode="serialization")

    def narrowed(part: dict[str, Any]) -> dict[str, Any]:
        if "$ref" in part:
            part = whole["$defs"][part["$ref"].rpartition("/")[2]] | part
        kept = {key: part[key] for key in _KEPT if key in part}
        if "anyOf" in part:
            kept["anyOf"] = list(map(narrowed, part["anyOf"]))
        if "items" in part:
            kept["items"] = narrowed(part["items"])
        if "properties" in part:
            properties = {name: narrowed(each) for name, each in part["properties"].items()}
            kept |= {"properties": properties, "required": list(properties), "additionalProperties": False}
        return kept

    return {"title": whole["title"], **narrowed(whole)}
