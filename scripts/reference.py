"""Write the generated parts of the manual from the code."""

import ast
import dataclasses
import inspect
import itertools
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel

from monitor.assets.greasing import Greasing
from monitor.assets.new_bearing import NewBearing
from monitor.assets.running_sound import RunningSound
from monitor.baselines.sound import SoundBaseline
from monitor.config.load import Config
from monitor.detectors.change import Change
from monitor.detectors.classifier import Classifier
from monitor.detectors.impacts import Impacts
from monitor.detectors.level_rise import LevelRise
from monitor.detectors.persistence import Persistence
from monitor.detectors.temperature import Temperature
from monitor.outputs.metrics import families
from monitor.registry import registered

DOCS = Path(__file__).parents[1] / "docs" / "reference"
MARK = "<!-- scripts/reference.py writes all that follows. -->"
THRESHOLDS = {
    "Rise in level": LevelRise,
    "Impacts": Impacts,
    "Change": Change,
    "A model": Classifier,
    "Temperature": Temperature,
    "Persistence": Persistence,
    "Learning": SoundBaseline,
    "Running or stopped": RunningSound,
    "Greasing": Greasing,
    "A new bearing": NewBearing,
}


def _table(title: str, rows: list[tuple[str, Any, str]]) -> Iterator[str]:
    yield f"\n### {title}\n\n| Key | Default | Meaning |\n|---|---|---|"
    for key, default, meaning in rows:
        if default is dataclasses.MISSING:
            shown = "required"
        else:
            shown = "" if default in (None, ()) else f"`{json.dumps(default, default=str)}`"
        assert meaning, f"{title}: {key} has no docstring"
        yield f"| `{key}` | {shown} | {' '.join(meaning.split())} |"


def _sections(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for member in get_args(annotation):
        yield from _sections(member)


def _config_tables(model: type[BaseModel], path: str) -> Iterator[str]:
    rows, below = [], []
    for key, field in model.model_fields.items():
        section = next(_sections(field.annotation), None)
        if section:
            named = ".NAME" if get_origin(field.annotation) is dict else ""
            below.append((section, f"{path}.{key}{named}".lstrip(".")))
        if path and (field.description or not section):
            default = None if field.default_factory or section else field.default
            default = dataclasses.MISSING if field.is_required() else default
            rows.append((key, default, field.description or ""))
    if rows:
        yield from _table(f"`[{path}]`", rows)
    for section, name in below:
        yield from _config_tables(section, name)


def _fields_table(title: str, record: type) -> Iterator[str]:
    body = ast.parse(inspect.getsource(record)).body[0].body
    meanings = {
        key.target.id: text.value.value
        for key, text in itertools.pairwise(body)
        if isinstance(key, ast.AnnAssign) and isinstance(text, ast.Expr)
    }
    rows = [(f.name, f.default, meanings.get(f.name, "")) for f in dataclasses.fields(record)]
    yield from _table(title, rows)


def pages() -> dict[Path, str]:
    """Each page as it should read."""
    config = list(_config_tables(Config, ""))
    for name, entry in sorted(registered("sources").items()):
        if entry.dist.name == "bearing-monitor":
            config += _fields_table(f'`[sources.NAME]` with `plugin = "{name}"`', entry.load())
    thresholds = [
        line
        for title, it in THRESHOLDS.items()
        for line in _fields_table(title, type(it.thresholds))
    ]
    metrics = ["\n| Name after `bearing_monitor_` | Labels | Meaning |\n|---|---|---|"]
    for name, (labels, meaning) in families().items():
        metrics.append(f"| `{name}` | {', '.join(f'`{x}`' for x in labels.split())} | {meaning} |")
    return {
        path: "\n".join([path.read_text().partition(MARK)[0] + MARK, *lines, ""])
        for path, lines in {
            DOCS / "config.md": config,
            DOCS / "metrics.md": metrics,
            DOCS / "detectors.md": thresholds,
        }.items()
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text)
