"""The demo's simulated pump: its models and its config."""

from pathlib import Path
from typing import Any

from monitor.acoustic import training as acoustic
from monitor.capture.windows import sliding_windows
from monitor.config.sources import build_source
from monitor.contract import AudioBlock, Demand, Frame
from monitor.learning.model import Example
from monitor.learning.model_file import save_model
from monitor.thermal import training as thermal

ASSET = "pump1"
FAULT_AFTER_S = 20
_ROI = (80, 60, 160, 140)
_REFERENCE_ROI = (0, 0, 40, 40)


def train_models(folder: Path) -> None:
    sounds: list[Example[Any]] = []
    sights: list[Example[Any]] = []
    for seed, label in enumerate(("healthy", "outer_race", "inner_race", "ball"), start=1):
        table = {"plugin": "simulator", "fault": label, "seed": seed, "duration_s": 10, "warm_s": 0}
        items = list(build_source(label, table, folder).stream(Demand(channels=1, period_s=0.5)))
        windows = sliding_windows(item for item in items if isinstance(item, AudioBlock))
        sounds += [Example(window, label, "", label, window.offset_s) for window in windows]
        sights += [Example(i, label, "", label, i.offset_s) for i in items if isinstance(i, Frame)]
    save_model(acoustic.train(sounds), folder / "acoustic.npz")
    save_model(
        thermal.train(sights, roi=_ROI, reference_roi=_REFERENCE_ROI), folder / "thermal.npz"
    )


def write_config(folder: Path, metrics_port: int, page_port: int, broker_port: int | None) -> Path:
    # The embedded broker does not speak MQTT 5.
    mqtt = f'mqtt = {{ port = {broker_port}, protocol = "3.1.1" }}' if broker_port else ""
    path = folder / "config.toml"
    path.write_text(
        f"""
        monitor.node = "demo"
        metrics.port = {metrics_port}
        page.port = {page_port}
        {mqtt}

        [sources.simulated]
        plugin = "simulator"
        fault = "outer_race"
        fault_after_s = {FAULT_AFTER_S}
        warm_s = 2

        [assets.{ASSET}]
        location = "Simulated pump, drive end"
        rpm = 1770
        bearing = "6205"
        baseline.learn_s = 12
        alerts = {{ raise_s = 5, clear_s = 15 }}
        acoustic = {{ source = "simulated", model = "acoustic.npz" }}

        [assets.{ASSET}.thermal]
        source = "simulated"
        model = "thermal.npz"
        roi = {list(_ROI)}
        reference_roi = {list(_REFERENCE_ROI)}
        period_s = 1
        """
    )
    return path
