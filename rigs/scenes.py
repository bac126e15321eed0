"""An overview and recent data, filled by hand, for testing the page and the evidence."""

from dataclasses import replace

import numpy as np

from monitor.alarms.records import Alert, AssetStatus, BaselineStatus, SensorStatus, SpectrumView
from monitor.config.assets import Asset
from monitor.contract import Frame
from monitor.detectors.contract import Diagnosis
from monitor.detectors.fault_lines import FaultLine
from monitor.outputs.contract import Host
from monitor.outputs.overview import AssetOverview, Overview
from monitor.outputs.recent import Recent
from monitor.problems import Problems
from monitor.records import RATE_HZ, Moment, Window

WALL_S = 1_800_000_000
SOUND = np.random.default_rng(0).normal(0, 0.01, 30 * RATE_HZ).astype(np.float32)
CONFIG = Asset.model_validate(
    {"acoustic": {"source": "mic"}, "thermal": {"source": "cam", "roi": [100, 80, 120, 96]}}
)
LATEST = {
    sensor: Diagnosis(sensor=sensor, at=Moment(0, WALL_S), duration_s=1)
    for sensor in ("acoustic", "thermal")
}


def status(state="ok", *, progress=1):
    return AssetStatus(
        state=state,
        since_wall_s=WALL_S,
        reason="",
        faults=(),
        sensors=dict.fromkeys(("acoustic", "thermal"), SensorStatus(health="ok")),
        baselines=dict.fromkeys(LATEST, BaselineStatus(progress=progress, modes=1)),
    )


class Scene:
    """What the daemon would offer an output, with these assets."""

    def __init__(self, *names):
        self.assets = {name: AssetOverview(CONFIG, status(), LATEST, view=view()) for name in names}
        self.recent, self.problems = Recent(), Problems()
        self.host = Host(
            lambda: Overview("line1", self.assets), self.recent, self.problems, *[None] * 4
        )

    def set_status(self, name, status):
        self.assets[name] = replace(self.assets[name], status=status)


def alert(state="alarm", previous="ok", kind="machine", wall_s=WALL_S):
    return Alert(
        kind=kind,
        at=Moment(0, wall_s),
        state=state,
        previous=previous,
        fault="outer_race",
        message="The outer race line has grown by 18 dB. Check the bearing. " * 3,
    )


def view(baseline=True):
    bands = np.geomspace(50, 9500, 40).astype(np.float32)
    healthy = -40 - 8 * np.log10(bands)
    hz = np.arange(600, dtype=np.float32)
    return SpectrumView(
        bands_hz=bands,
        levels_db=healthy + 15 * np.exp(-(((bands - 3500) / 900) ** 2)),
        baseline_db=healthy if baseline else None,
        envelope_db=np.where(hz % 106 == 0, 25, 3 + np.sin(hz)).astype(np.float32),
        lines=tuple(
            FaultLine(fault, hz, None, found=fault == "outer_race")
            for fault, hz in {
                "outer_race": 105.8,
                "inner_race": 159.7,
                "ball": 139,
                "cage": 11.8,
            }.items()
        ),
    )


def frame():
    """A housing at 60 °C in a room at 20 °C."""
    rows, columns = np.mgrid[:256, :320]
    kelvin = 293.15 + 40 * np.exp(-((rows - 128) ** 2 + (columns - 160) ** 2) / 2000)
    return Frame((kelvin / 0.04).round().astype(np.uint16), 0.04)


def hear(recent, asset, *starts_s):
    for start_s in starts_s:
        start = round(start_s * RATE_HZ)
        window = Window(SOUND[start : start + RATE_HZ], start_s, RATE_HZ)
        at = Moment(start_s + 1, WALL_S)
        recent.add(
            asset,
            Diagnosis(sensor="acoustic", at=at, duration_s=0.5, values={"anomaly": 0.4}),
            window,
        )


def look(recent, asset):
    at = Moment(1, WALL_S)
    recent.add(
        asset, Diagnosis(sensor="thermal", at=at, duration_s=9, values={"hot_spot_c": 60}), frame()
    )
