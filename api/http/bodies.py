"""Reads a request into its model. An error names the field and the cause, never the value."""

import asyncio
import json
import re
from enum import Enum
from itertools import islice
from typing import Any, Literal, NoReturn, get_args, get_origin

import msgspec
from fastapi import Request
from starlette.requests import ClientDisconnect

from memory_ledger import InvalidInputError

from .config import Limits
from .problems import Refusal

_MAX_DEPTH, _MAX_VALUES = 40, 1_000_000
_UP_TO_NEXT_VALUE = re.compile(rb'(?:[^"\[{,]++|"(?:[^"\\]++|\\.)*+"?)*+[\[{,]?', re.DOTALL)
_PLACE = re.compile(r"(.*) - at `\$\.([a-z_.]+(?:\[[0-9.]+\])?)`", re.DOTALL)
# These of msgspec's messages are made of the model's words alone.
_HARMLESS = ("Expected `", "Object missing required field", "Invalid RFC3339", "Number out of")


class Model(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """The base of every request."""


async def read_body(request: Request, limits: Limits) -> bytes:
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > limits.body_bytes:
        raise _too_large(limits)
    body = bytearray()
    try:
        async with asyncio.timeout(limits.body_seconds):
            async for chunk in request.stream():
                body += chunk
                if len(body) > limits.body_bytes:
                    raise _too_large(limits)
    except (TimeoutError, ClientDisconnect):
        error = InvalidInputError("The body did not arrive. Send it again.", code="incomplete_body")
        raise Refusal(408, error, {"Connection": "close"}) from None
    return bytes(body)


def _too_large(limits: Limits) -> Refusal:
    mebibytes, rest = divmod(limits.body_bytes, 1 << 20)
    size = f"{limits.body_bytes:,} bytes" if rest else f"{mebibytes} MiB"
    message = f"The request body is over the limit of {size}. Make it smaller, or split it."
    return Refusal(413, InvalidInputError(message, code="limit_exceeded"))


def parse_json(body: bytes) -> dict[str, Any]:
    """Refuses what two JSON parsers could read differently."""
    _require_few_values(body)
    try:
        document = json.loads(
            body.decode() or "{}", object_pairs_hook=_without_repeats, parse_constant=_not_finite
        )
    except json.JSONDecodeError as error:
        _malformed(f"is not valid JSON, at line {error.lineno}, column {error.colno}")
    except UnicodeDecodeError:
        _malformed("is not UTF-8")
    except RecursionError:
        _too_deep()
    except ValueError:
        _malformed("holds an integer over the limit of 4,300 digits", "limit_exceeded")
    if not isinstance(document, dict):
        _malformed("must be a JSON object")
    level: list[Any] = [document]
    for _ in range(_MAX_DEPTH):
        members = (each.values() if isinstance(each, dict) else each for each in level)
        level = [each for some in members for each in some if isinstance(each, dict | list)]
        if not level:
            break
    else:
        _too_deep()
    return document


def _require_few_values(body: bytes) -> None:
    """Once parsed, 16 MiB of empty arrays would take 450 MB."""
    could_be_over = len(body) > _MAX_VALUES and sum(map(body.count, b"[{,")) > _MAX_VALUES
    # The pattern also matches what follows the last mark, and then the end.
    if could_be_over and any(islice(_UP_TO_NEXT_VALUE.finditer(body), _MAX_VALUES + 2, None)):
        _malformed(f"is over the limit of {_MAX_VALUES:,} JSON values", "limit_exceeded")


def parse_parameters(request: Request) -> dict[str, Any]:
    return _without_repeats([*request.query_params.multi_items(), *request.path_params.items()])


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # Otherwise the gate could judge one value while the caller acts on the other.
    if len(members := dict(pairs)) < len(pairs):
        _malformed("gives one name twice")
    return members


def _not_finite(constant: str) -> NoReturn:
    _malformed("holds NaN or infinity, which JSON does not have")


def _too_deep() -> NoReturn:
    _malformed("holds a value that is nested over the limit of 32 levels", "limit_exceeded")


def _malformed(cause: str, code: str = "invalid_json") -> NoReturn:
    raise Refusal(400, InvalidInputError(f"The request {cause}.", code=code)) from None


def to_model(document: dict[str, Any], model: type[Model], *, from_url: bool) -> Model:
    try:
        return msgspec.convert(document, model, strict=not from_url)
    except msgspec.ValidationError as error:
        message = _explain(str(error), model)
    except UnicodeError:
        message = "The request holds a lone surrogate, such as half an emoji. Give valid Unicode."
    except (OverflowError, SystemError):
        message = "The request holds a number that is out of range."
    raise InvalidInputError(message)


def _explain(message: str, model: type[Model]) -> str:
    found = _PLACE.fullmatch(message)
    cause, place = (found[1], found[2]) if found else (message, "The request")
    fields = {field.name: field.type for field in msgspec.structs.fields(model)}
    if cause.startswith("Object contains unknown field"):
        inner = fields.get(place)
        if isinstance(inner, type) and issubclass(inner, Model):
            return f"{place} has an unknown field. It takes: {', '.join(inner.__struct_fields__)}."
        return f"The request has an unknown field. It takes: {', '.join(fields) or 'none'}."
    if choices := _choices(fields.get(place)):
        return f"{place} must be one of: {', '.join(choices)}."
    if cause.startswith(_HARMLESS):
        return f"{place} is not valid. {cause}."
    return f"{place} is not valid. See /openapi.json."


def _choices(annotation: Any) -> list[str]:
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return [member.value for member in annotation]
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in _choices(part)]
