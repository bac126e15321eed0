"""Finding plugins, and building sources from the `[sources.NAME]` tables."""

import dataclasses
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from monitor.config.problems import NO_PASSWORD, explain, suggest
from monitor.config.section import anchored
from monitor.contract import Source
from monitor.errors import InputError
from monitor.redact import holds_password
from monitor.registry import registered


def build_source(name: str, table: dict[str, Any], folder: Path) -> Source:
    """Check a table against its plugin's fields. Nothing is opened."""
    settings = dict(table)
    plugin = settings.pop("plugin", None)
    if not isinstance(plugin, str) or plugin not in registered("sources"):
        cause = "is missing" if plugin is None else "no such plugin is installed"
        advice = suggest(str(plugin or ""), registered("sources"))
        raise InputError(f"sources.{name}.plugin: {cause}. {advice}")
    try:
        kind = registered("sources")[plugin].load()
    except Exception as error:
        raise InputError(f"sources.{name}.plugin: {plugin} does not load ({error}).") from None
    if not (isinstance(kind, type) and issubclass(kind, Source)):
        raise InputError(f"sources.{name}.plugin: {plugin} is not a monitor.contract.Source.")
    keys = [field.name for field in dataclasses.fields(kind) if field.init]
    if unknown := [key for key in settings if key not in keys]:
        raise InputError(
            "\n".join(f"sources.{name}.{key}: unknown key. {suggest(key, keys)}" for key in unknown)
        )
    try:
        source = TypeAdapter(kind).validate_python(settings)
    except ValidationError as error:
        raise InputError("\n".join(explain(error, None, "sources", name))) from None
    own, values = kind.__module__.startswith("plugins."), {}
    for field in (it for it in dataclasses.fields(kind) if it.init):
        try:
            # A plugin marks a secret with repr=False. Others' plugins may take one in any text.
            values[field.name] = _checked(getattr(source, field.name), folder, own and field.repr)
        except ValueError as error:
            raise InputError(f"sources.{name}.{field.name}: {error}.") from None
    return dataclasses.replace(source, **values)


def _checked(value: Any, folder: Path, shown: bool) -> Any:
    if (shown or isinstance(value, Path)) and holds_password(str(value)):
        raise ValueError(NO_PASSWORD)
    if isinstance(value, Path):
        return anchored(value, folder)
    if type(value) in (list, tuple):
        return type(value)(_checked(item, folder, shown) for item in value)
    return value
