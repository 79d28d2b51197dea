"""Records to and from plain JSON values, driven by their type annotations."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from enum import Enum
from functools import cache
from operator import attrgetter
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints

from fairpolicy.core.text import quoted

Convert = Callable[[Any], Any]
_SCALARS = {str: "text", int: "a whole number", bool: "true or false"}


class Misfit(Exception):
    """A JSON value is not of the annotated type. Each enclosing level adds its step to `place`."""

    def __init__(self, problem: str) -> None:
        self.problem = problem
        self.place = ""

    def inside(self, step: str) -> Misfit:
        self.place = step + self.place
        return self


def is_record(kind: Any) -> bool:
    return dataclasses.is_dataclass(kind) or hasattr(kind, "_fields")


def is_optional(kind: Any) -> bool:
    return get_origin(kind) in (Union, UnionType)


@cache
def encoder(kind: Any) -> Convert | None:
    """What makes a value of this type ready for `json.dumps`; None where it already is."""
    if is_record(kind):
        return _record_encoder(kind)
    if get_origin(kind) is Mapping:
        return dict
    if is_optional(kind) and (inner := encoder(get_args(kind)[0])):
        return lambda value: None if value is None else inner(value)
    if get_origin(kind) is tuple and (each := encoder(get_args(kind)[0])):
        return lambda values: list(map(each, values))
    return None


def _record_encoder(kind: Any) -> Convert:
    fields = get_type_hints(kind)
    names = tuple(fields)
    read: Convert = iter if issubclass(kind, tuple) else attrgetter(*names)
    nested = [(name, convert) for name, field in fields.items() if (convert := encoder(field))]

    def encode(record: Any) -> dict[str, Any]:
        plain = dict(zip(names, read(record), strict=True))
        for name, convert in nested:
            if (value := plain[name]) != ():
                plain[name] = convert(value)
        return plain

    return encode


@cache
def decoder(kind: Any) -> Convert:
    """What turns parsed JSON into a value of this type, or raises Misfit."""
    origin, arguments = get_origin(kind), get_args(kind)
    if kind is Any:
        return lambda value: value
    if is_record(kind):
        return _record_decoder(kind)
    if is_optional(kind):
        inner = decoder(arguments[0])
        return lambda value: None if value is None else inner(value)
    if origin is tuple:
        return _list_decoder(decoder(arguments[0]), None if arguments[-1] is ... else len(arguments))
    if origin is Mapping:
        return _mapping_decoder(decoder(arguments[1]))
    if origin is Literal or issubclass(kind, Enum):
        return _choice_decoder({str(choice): choice for choice in arguments or kind})

    def scalar(value: Any) -> Any:
        if type(value) is not kind:
            raise Misfit(f"should be {_SCALARS[kind]}")
        return value

    return scalar


def _choice_decoder(choices: Mapping[str, Any]) -> Convert:
    def decode(value: Any) -> Any:
        if type(value) is not str or value not in choices:
            raise Misfit(f"should be one of {', '.join(choices)}")
        return choices[value]

    return decode


def _list_decoder(each: Convert, length: int | None) -> Convert:
    def decode(values: Any) -> tuple[Any, ...]:
        if type(values) is not list or length not in (None, len(values)):
            raise Misfit("should be a list" + (f" of {length}" if length else ""))
        items = []
        try:
            for value in values:
                items.append(each(value))
        except Misfit as misfit:
            raise misfit.inside(f"[{len(items)}]") from None
        return tuple(items)

    return decode


def _mapping_decoder(each: Convert) -> Convert:
    def decode(values: Any) -> dict[str, Any]:
        if type(values) is not dict:
            raise Misfit("should be an object")
        for name, value in values.items():
            try:
                each(value)
            except Misfit as misfit:
                raise misfit.inside(f"[{quoted(name)}]") from None
        return values

    return decode


def _record_decoder(kind: Any) -> Convert:
    fields = {name: decoder(field) for name, field in get_type_hints(kind).items()}

    def decode(plain: Any) -> Any:
        if type(plain) is not dict:
            raise Misfit("should be an object")
        if plain.keys() != fields.keys():
            if missing := [name for name in fields if name not in plain]:
                raise Misfit(f"lacks the field {quoted(missing[0])}")
            raise Misfit(f"has the unknown field {quoted(min(plain.keys() - fields.keys()))}")
        values = []
        for name, convert in fields.items():
            try:
                values.append(convert(plain[name]))
            except Misfit as misfit:
                raise misfit.inside(f".{name}") from None
        return kind(*values)

    return decode
