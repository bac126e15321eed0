"""Loading the models that a config names."""

from pathlib import Path
from typing import Any

import numpy as np

from monitor.config.load import Config
from monitor.contract import Kind
from monitor.errors import InputError
from monitor.learning.model import Model
from monitor.learning.model_file import load_model
from monitor.records import HEALTHY

Models = dict[tuple[str, Kind], Model[Any]]


def load_models(config: Config) -> Models:
    """By asset and sensor. Assets that name the same file share one copy."""
    files: dict[Path, Model[Any]] = {}
    models: Models = {}
    for asset, sensor, table in config.sensors():
        if (path := getattr(table, "model", None)) is None:
            continue
        try:
            model = files[path] = files.get(path) or load_model(path)
            if model.kind != sensor:
                raise InputError(f"{path}: is for {model.kind} data. Give a {sensor} model.")
            if HEALTHY not in model.labels:
                raise InputError(
                    f"{path}: has no class named {HEALTHY}, so it would always report a fault. "
                    f"Train it with a {HEALTHY} folder."
                )
        except InputError as error:
            raise InputError(f"assets.{asset}.{sensor}.model: {error}") from None
        models[asset, sensor] = model
    return models


def are_equal(one: Model[Any], other: Model[Any]) -> bool:
    (settings, arrays), (other_settings, other_arrays) = one.export(), other.export()
    return (settings, list(arrays)) == (other_settings, list(other_arrays)) and all(
        np.array_equal(array, other_arrays[name]) for name, array in arrays.items()
    )
