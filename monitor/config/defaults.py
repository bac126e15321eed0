"""The `[defaults]` table: keys that each asset has unless it gives its own."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from monitor.config.assets import Asset
from monitor.config.problems import explain

_Table = dict[str, Any]
_SENSORS = ("acoustic", "ambient", "thermal", "speed")
_TABLES = (*_SENSORS, "baseline", "alerts")
"""These are merged key by key. Any other value, a bearing too, is taken whole."""
_RIVALS = {
    "calibrator_dbfs": {"sensitivity_mv_per_pa", "full_scale_v"},
    "sensitivity_mv_per_pa": {"calibrator_dbfs"},
    "full_scale_v": {"calibrator_dbfs"},
    "field": {"query"},
    "query": {"field"},
}
"""A default gives way to an asset's own key that says the same thing in another way."""


class Defaults:
    def __init__(self, table: object) -> None:
        self._table: _Table = table if isinstance(table, dict) else {}
        self._inherited: dict[str, dict[str, str]] = {}
        """By the place of an asset's table: the keys that it took, and where they are written."""

    def applied(self, tables: _Table) -> _Table:
        """The file's tables, with each asset filled in."""
        if not isinstance(assets := tables.get("assets"), dict):
            return tables
        filled = {
            name: self._merged(own, self._table, f"assets.{name}", "defaults")
            for name, own in assets.items()
        }
        return tables | {"assets": filled}

    def problems(self, folder: Path) -> Iterator[str]:
        """What is wrong with single keys, even with those that no asset takes."""
        try:
            Asset.model_validate(self._table, context={"folder": folder})
        except ValidationError as error:
            for problem, line in zip(
                error.errors(), explain(error, Asset, "defaults"), strict=True
            ):
                place, kind = problem["loc"], problem["type"]
                of_table = not place or (place[-1] in _TABLES and kind == "value_error")
                if not of_table and not (kind == "missing" and place[0] in _TABLES):
                    yield line

    def located(self, problem: str) -> str:
        """A problem of a filled-in asset, named by the place where the key is written."""
        for end in re.finditer(r"[.:]", problem):
            taken, rest = self._inherited.get(problem[: end.start()], {}), problem[end.end() :]
            for key, written in taken.items():
                if end[0] == "." and rest.startswith((f"{key}.", f"{key}:")):
                    return written + rest.removeprefix(key)
            named = [it for key, it in taken.items() if key in re.findall(r"\w+", rest)]
            if end[0] == ":" and named:
                return f"{problem} It takes {' and '.join(named)}."
        return problem

    def _merged(self, own: object, defaults: object, place: str, written: str) -> object:
        if not (isinstance(own, dict) and isinstance(defaults, dict)):
            return own
        merged, taken = dict(own), self._inherited.setdefault(place, {})
        for key, value in defaults.items():
            if key in own and key in _TABLES:
                merged[key] = self._merged(own[key], value, f"{place}.{key}", f"{written}.{key}")
            elif key not in own and key not in _SENSORS and not own.keys() & _RIVALS.get(key, ()):
                merged[key], taken[key] = value, f"{written}.{key}"
        return merged
