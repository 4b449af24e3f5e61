"""The JSON Schema of a profile file, for editors. It also allows `extends` and list edits."""

from typing import Any

from tflite_forge.config.fields import FORMAT
from tflite_forge.config.merge import EDITS, LISTS
from tflite_forge.config.profile import Profile

_ITEMS = {"type": ["array", "string", "null"], "items": {"type": "string"}}
_MODELS = _ITEMS | {"items": {"anyOf": [{"type": "string"}, {"$ref": "#/$defs/ModelEntry"}]}}


def profile_schema() -> dict[str, Any]:
    schema = Profile.model_json_schema()
    # Any key may be inherited, and names come from the file and from mapping keys.
    for model in (schema, schema["$defs"]["Product"]):
        del model["properties"]["name"], model["required"]
    properties = schema["properties"]
    for key in LISTS:
        items = _MODELS if key == "models" else _ITEMS
        edits = {
            "type": "object",
            "properties": dict.fromkeys(EDITS, items),
            "additionalProperties": False,
        }
        kept = {
            name: it for name, it in properties[key].items() if name in ("title", "description")
        }
        properties[key] = kept | {"anyOf": [items, edits]}
    shapes = schema["$defs"]["ModelEntry"]["properties"]["shapes"]
    shapes["additionalProperties"] = {"anyOf": [shapes["additionalProperties"], {"type": "string"}]}
    budget = schema["$defs"]["ModelEntry"]["properties"]["memory_budget"]
    budget["anyOf"].append({"type": "string"})
    properties["size_budgets"]["additionalProperties"] = {"type": ["integer", "string"]}
    properties["configure_env"]["additionalProperties"] = {"type": ["number", "string"]}
    properties["format"] = {"const": FORMAT}
    properties["extends"] = _ITEMS | {"description": "Profiles to inherit from; later ones win"}
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | schema | {"patternProperties": {"^x-": {}}}
