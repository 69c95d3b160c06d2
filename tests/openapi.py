"""GitHub's OpenAPI description: what a request may be, and what a reply must have."""

import functools
import json
import re

from openapi_schema_validator import OAS30Validator

from support import TOOLS

_BLANK = {"string": "", "integer": 0, "number": 0, "boolean": False, "array": []}


@functools.cache
def description():
    return json.loads((TOOLS / "api.github.com.json").read_text(), object_hook=_with_null)


def _with_null(node):
    """GitHub means a nullable enum to take null, which to the letter it does not."""
    return {**node, "enum": [*node["enum"], None]} if node.get("nullable") is True and "enum" in node else node


def resolved(node):
    while "$ref" in node:
        node = functools.reduce(dict.get, node["$ref"][2:].split("/"), description())
    return node


def operation(method, template):
    return description()["paths"][template][method.lower()]


def validate(value, schema):
    errors = OAS30Validator({**schema, "components": description()["components"]}).iter_errors(value)
    mistakes = [f"{error.json_path}: {error.message[:300]}" for error in errors]
    assert not mistakes, mistakes


def check_request(method, template, query, body):
    known = operation(method, template)
    parameters = {each["name"]: each for each in map(resolved, known.get("parameters", ())) if each["in"] == "query"}
    for name, value in query.items():
        schema = resolved(parameters[name]["schema"])
        validate(int(value) if schema.get("type") == "integer" and re.fullmatch("[0-9]+", value) else value, schema)
    if body is None:
        assert not known.get("requestBody", {}).get("required"), "a body is required"
        return
    schema = resolved(known["requestBody"]["content"]["application/json"]["schema"])
    validate(body, schema)
    fields = {name for each in schema.get("oneOf", [schema]) for name in resolved(each).get("properties", ())}
    assert set(body) <= fields, f"unknown fields in {body}"


def reply(method, template, status, facts):
    """The facts, with a blank for every other field that the description requires."""
    content = resolved(operation(method, template)["responses"][str(status)]).get("content")
    if not content:
        return None
    schema = content["application/json"]["schema"]
    whole = _filled(schema, facts)
    validate(whole, schema)
    return whole


def _filled(schema, facts):
    schema = resolved(schema)
    if options := schema.get("oneOf") or schema.get("anyOf") or schema.get("allOf"):
        return _filled(next((each for each in options if resolved(each).get("type") == "object"), options[0]), facts)
    if isinstance(facts, list):
        return [_filled(schema["items"], each) for each in facts]
    if facts is ... and (schema.get("nullable") or schema.get("type") != "object"):
        return (
            None
            if schema.get("nullable") and "enum" not in schema
            else schema.get("enum", [_BLANK.get(schema.get("type"))])[0]
        )
    if not (facts is ... or isinstance(facts, dict)):
        return facts
    given = dict.fromkeys(schema.get("required", ()), ...) | ({} if facts is ... else facts)
    # A field that the description lacks raises KeyError.
    fields = {name: {"nullable": True} for name in schema.get("required", ())} | schema.get("properties", {})
    return {name: _filled(fields[name], value) for name, value in given.items()}
