"""The operators, on values that are the same for every row."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

from fairpolicy.builtins.provenance import FROM_ROWS, TRACED, Count, Derived, Measured, Share
from fairpolicy.builtins.signatures import ARITHMETIC, ORDERED_KINDS
from fairpolicy.core import limits
from fairpolicy.core.notation import is_writable
from fairpolicy.core.text import fold, quoted
from fairpolicy.core.values import (
    PENDING,
    CellText,
    Duration,
    Fault,
    Rational,
    Time,
    Unknown,
    Value,
    described,
    first_unknown,
    kind_of,
)

RELATIONS: dict[str, Callable[[Any, Any], bool]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}
OPERATIONS: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": Fraction,
}
_COMPARABLE = (str, int, Fraction, Time, Duration, type(None))


def arithmetic(symbol: str, left: Value, right: Value) -> Value:
    kind = ARITHMETIC.get((symbol, kind_of(left), kind_of(right)))
    if kind is None:
        if (unknown := first_unknown(left, right)) is not None:
            return unknown
        raise Fault(f"`{symbol}` cannot combine {described(kind_of(left))} with {described(kind_of(right))}")
    if kind in ("text", "list"):
        if len(left) + len(right) > (limits.TEXT_LENGTH if kind == "text" else limits.LIST_ITEMS):
            raise Fault(f"this {kind} grows past the limit on its length")
        return left + right
    result = _on_numbers(symbol, _amount(left), _amount(right))
    if kind == "number" or isinstance(result, Unknown):
        return result
    if kind == "time" and not is_writable(Time(result)):
        raise Fault("a time falls outside the years 1 to 9999")
    return Time(result) if kind == "time" else Duration(result)


def _amount(value: Value) -> Value:
    return value.seconds if isinstance(value, Time | Duration) else value


def _on_numbers(symbol: str, left: Rational, right: Rational) -> Value:
    if symbol == "/" and not right:
        counted = left if isinstance(left, Count) else right
        where = f" in {counted.group.label}" if isinstance(counted, Count) else ""
        return Unknown(f"a division by zero{where}" + (f" ({left}/0)" if isinstance(left, int) else ""))
    if type(left) is Count and type(right) is Count:
        if symbol == "/" and left <= right:
            return Share.of(left, right)
        if (
            symbol in "+-"
            and left.group.identity == right.group.identity
            and (symbol == "+" or left >= right)
        ):
            return Count.of(OPERATIONS[symbol](left, right), right.group if symbol == "+" else left.group)
    result = OPERATIONS[symbol](left, right)
    if result.numerator.bit_length() + result.denominator.bit_length() > limits.NUMBER_BITS:
        raise Fault("a number has grown too long to hold exactly. Round one of the values that it comes from")
    if type(left) in TRACED or type(right) in TRACED:
        return Derived.of(result, symbol, left, right)
    return Measured(result) if type(left) in FROM_ROWS or type(right) in FROM_ROWS else result


def magnitude(value: Value) -> Value:
    if isinstance(value, Duration):
        return Duration(abs(_amount(value)))
    return Derived.of(abs(value), "abs", value) if type(value) in TRACED else abs(value)


def truth(value: Value) -> bool | Unknown:
    if value is True or value is False:
        return value
    if (unknown := first_unknown(value)) is not None:
        return unknown
    raise Fault(f"a condition must be true or false, and this is {described(kind_of(value))}")


def negated(value: Value) -> bool | Unknown:
    decided = truth(value)
    return decided if isinstance(decided, Unknown) else not decided


def connected(decisive: bool, values: Iterable[Value]) -> bool | Unknown:
    """`or` of the values where True is decisive, `and` where False is."""
    doubt = None
    for value in map(truth, values):
        if value is decisive:
            return decisive
        if isinstance(value, Unknown) and (doubt is None or value is PENDING):
            doubt = value
    return (not decisive) if doubt is None else doubt


def comparison(relation: str, left: Value, right: Value) -> bool | Unknown:
    kind, other = kind_of(left), kind_of(right)
    if kind == other and kind in ORDERED_KINDS:
        return RELATIONS[relation](left, right)
    if (unknown := first_unknown(left, right)) is not None:
        return unknown
    if kind != other or relation not in ("==", "!="):
        raise Fault(f"`{relation}` cannot compare {described(kind)} with {described(other)}")
    return same(left, right) if relation == "==" else negated(same(left, right))


def same(left: Value, right: Value) -> bool | Unknown:
    """Equality all the way down. Inside a list or an object, null is a value like any other."""
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return left if isinstance(left, Unknown) else right
    kind = kind_of(left)
    if kind != kind_of(right):
        return False
    if kind == "list":
        return len(left) == len(right) and connected(False, map(same, left, right))
    if kind == "object":
        return left.keys() == right.keys() and connected(
            False, (same(left[name], right[name]) for name in left)
        )
    if kind == "text" and (type(left) is CellText or type(right) is CellText):
        return left == right or fold(left) == fold(right)
    if kind == "table":
        return bool(left.is_same_group(right))
    if not isinstance(left, _COMPARABLE) or not isinstance(right, _COMPARABLE):
        raise Fault(f"{described(kind)} cannot be compared as a whole here. Compare its values one by one")
    return left == right


def field_name(fields: dict[str, Value], name: str) -> str | None:
    """The object's own spelling of the name, if it has such a field."""
    if name in fields:
        return name
    lenient = fields if type(name) is CellText else [each for each in fields if type(each) is CellText]
    folded = fold(name) if lenient else ""
    return next((each for each in lenient if fold(each) == folded), None)


def contained(needle: Value, container: Value) -> bool | Unknown:
    if (unknown := first_unknown(needle, container)) is not None:
        return unknown
    if isinstance(container, list):
        return connected(True, (comparison("==", needle, item) for item in container))
    if isinstance(container, dict) and isinstance(needle, str):
        return field_name(container, needle) is not None
    raise Fault(f"`in` cannot look for {described(kind_of(needle))} in {described(kind_of(container))}")


def looked_up(container: Value, key: Value, text: str) -> Value:
    """`text` is how the policy writes the container."""
    if (unknown := first_unknown(container, key)) is not None:
        return Unknown(f"{text} is null") if container is None else unknown
    if isinstance(container, dict) and isinstance(key, str):
        name = field_name(container, key)
        return Unknown(f"{text} has no {quoted(key)}") if name is None else container[name]
    if isinstance(container, list) and kind_of(key) == "number" and key.denominator == 1:
        return container[int(key)] if 0 <= key < len(container) else Unknown(f"{text} has no item {key}")
    raise Fault(
        f"{text} is {described(kind_of(container))}, in which {described(kind_of(key))} cannot be looked up"
    )
