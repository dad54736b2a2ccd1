"""Checks the JSON of a request against the shape that a service expects.

A shape is a type, [SHAPE] for a list, {str: SHAPE} for a map, or {NAME: SHAPE} for an object, in
which a name that ends with "!" is required. The real services pass over a field that they do not
know. So does this, but the log of requests names it.
"""

import json
from typing import Any

from .web import Refusal, Request


def check(value: Any, shape: Any, where: str, ignored: list[str]) -> Any:
    """Returns the value without what is null or unknown."""
    kind = shape if isinstance(shape, type) else type(shape)
    if kind not in (type(value), object):
        raise Refusal(400, f"{where or 'the body'} must be of type {kind.__name__}")
    if isinstance(shape, type):
        return value
    if kind is list:
        return [check(each, shape[0], f"{where}[]", ignored) for each in value]
    if str in shape:
        return {name: check(each, shape[str], f"{where}.{name}", ignored)
                for name, each in value.items()}
    known = {}
    for key, inner in shape.items():
        name = key.removesuffix("!")
        if value.get(name) is not None:
            known[name] = check(value[name], inner, f"{where}.{name}", ignored)
        elif key != name:
            raise Refusal(400, f'property "{name}" is missing')
    ignored += [f"{where}.{name}" for name in value if not shape.keys() & {name, f"{name}!"}]
    return known


def parse(request: Request, shape: Any, text: bytes | None = None) -> Any:
    """The body, or else `text`."""
    try:
        value = json.loads((request.body if text is None else text).decode())
    except ValueError as error:
        raise Refusal(400, f"invalid JSON: {error}") from None
    return check(value, shape, "", request.record.ignored)
