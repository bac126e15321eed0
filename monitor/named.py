"""Named arrays within other named arrays, as `prefix.name`."""

from collections.abc import Mapping
from typing import TypeVar

_Value = TypeVar("_Value")


def prefixed(prefix: str, arrays: Mapping[str, _Value]) -> dict[str, _Value]:
    return {f"{prefix}.{name}": it for name, it in arrays.items()}


def named_under(prefix: str, arrays: Mapping[str, _Value]) -> dict[str, _Value]:
    """The reverse of `prefixed`."""
    start = f"{prefix}."
    return {name.removeprefix(start): it for name, it in arrays.items() if name.startswith(start)}
