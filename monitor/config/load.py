"""Reading and checking the config file."""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field, PrivateAttr, ValidationError

from monitor.config.assets import Asset, Microphone, Thermal
from monitor.config.broker import Mqtt
from monitor.config.defaults import Defaults
from monitor.config.notify import Notify
from monitor.config.page import Page
from monitor.config.problems import NO_PASSWORD, explain, suggest, toml_advice
from monitor.config.section import Name, Section, anchored
from monitor.config.service import Evidence, Metrics, Monitor
from monitor.config.sources import build_source
from monitor.contract import Demand, Source
from monitor.errors import InputError
from monitor.redact import holds_password, redact

MAX_BYTES = 4_000_000
_SECRET_KEYS = r".*[._]password|notify\.(.*\.)?url"


class Config(Section):
    monitor: Monitor = Field(default_factory=dict, validate_default=True)
    mqtt: Mqtt | None = None
    notify: dict[Name, Notify] = Field({}, max_length=16)
    metrics: Metrics = Metrics()
    page: Page = Page()
    evidence: Evidence = Evidence()
    source_tables: dict[Name, dict[str, Any]] = Field({}, alias="sources", repr=False)
    defaults: dict[str, Any] = Field({}, repr=False)
    """As written. The assets have taken them already."""
    assets: dict[Name, Asset] = Field({}, max_length=2048)
    _sources: dict[str, Source] = PrivateAttr(default_factory=dict)

    @property
    def sources(self) -> dict[str, Source]:
        return self._sources

    def sensors(self) -> Iterator[tuple[str, Any, Microphone | Thermal]]:
        """Each asset's name, with the name and table of each sensor that a source feeds."""
        for name, asset in self.assets.items():
            for sensor in ("ambient", "acoustic", "thermal"):
                if table := getattr(asset, sensor):
                    yield name, sensor, table

    def used_sources(self) -> list[str]:
        used = {table.source for _, _, table in self.sensors()}
        return [name for name in self.sources if name in used]

    def demand(self, source: str) -> Demand:
        tables = [table for _, _, table in self.sensors() if table.source == source]
        return Demand(
            channels=max((t.channel for t in tables if isinstance(t, Microphone)), default=0),
            period_s=min((t.period_s for t in tables if isinstance(t, Thermal)), default=None),
        )


def load_config(path: Path) -> Config:
    """The checked config. This opens no device, model or secret."""
    folder, tables = path.parent.resolve(), _read(path)
    problems = [f"{key}: {NO_PASSWORD}." for key in _exposed(tables | {"sources": {}}, "")]
    defaults = Defaults(tables.get("defaults"))
    problems = problems or list(defaults.problems(folder))
    try:
        config = Config.model_validate(defaults.applied(tables), context={"folder": folder})
    except ValidationError as error:
        problems = problems or list(explain(error, Config))
    else:
        for name, table in config.source_tables.items():
            try:
                config.sources[name] = build_source(name, table, folder)
            except InputError as error:
                problems += str(error).splitlines()
        problems = problems or list(_broken_links(config))
    if problems:
        lines = dict.fromkeys(map(defaults.located, problems))
        raise InputError("\n".join(f"{path}: {redact(line)}" for line in lines))
    return config


def _exposed(value: object, key: str) -> Iterator[str]:
    if isinstance(value, dict | list):
        for name, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _exposed(item, f"{key}.{name}".lstrip("."))
    elif holds_password(str(value)) and not re.fullmatch(_SECRET_KEYS, key):
        yield key


def state_dir_of(path: Path) -> Path:
    """Even from a file with a slip elsewhere, so that commands still reach the running daemon."""
    try:
        tables = _read(path)
    except InputError as error:
        try:
            lines = re.findall(
                r"""(?m)^[^#\n]*?\b(state_dir *= *(?:"[^"\n]*"|'.*?'))""",
                path.read_text("utf-8", "replace"),
            )
            tables = {"monitor": tomllib.loads("".join(lines[:1]))}
        except (OSError, ValueError):
            raise error from None
    try:
        return anchored(
            Path(tables.get("monitor", {}).get("state_dir", "state")), path.parent.resolve()
        )
    except (AttributeError, TypeError, ValueError):
        return load_config(path).monitor.state_dir


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: is over {MAX_BYTES // 10**6} MB, too large for a config.")
        return tomllib.loads(text := path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror}). Name the config with --config."
        ) from None
    except UnicodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path}: is not valid TOML: {error}. {toml_advice(error, text)}"
        ) from None


def _broken_links(config: Config) -> Iterator[str]:
    if not config.assets:
        yield "assets: there is none. Add a table such as [assets.pump1.acoustic], with a source."
    for name, sensor, table in config.sensors():
        key = f"assets.{name}.{sensor}.source"
        kind = "thermal" if sensor == "thermal" else "acoustic"
        if table.source not in config.sources:
            advice = suggest(table.source, config.sources)
            yield f"{key}: no source is named {redact(table.source)}. {advice}"
        elif kind not in config.sources[table.source].kinds:
            yield f"{key}: {table.source} gives no {kind} data. Name another source."
    for name, asset in config.assets.items():
        if asset.speed and not asset.speed.log and config.mqtt is None:
            yield f"assets.{name}.speed: the speed comes from a broker. Add an [mqtt] table."
        own, ambient = asset.acoustic, asset.ambient
        if own and ambient and (own.source, own.channel) == (ambient.source, ambient.channel):
            yield f"assets.{name}.ambient: is the asset's own microphone. Name another channel."
