"""One asset's monitor on a bench: driven directly, as the daemon would, on a clock of its own."""

import json

import numpy as np

from monitor.assets.monitor import AssetMonitor
from monitor.config.assets import Asset
from monitor.records import RATE_HZ, Moment, Prediction, Window
from monitor.storage.arrays import pack, unpack
from rigs.sounds import sound

BEARING = {"rpm": 1770, "bearing": "6205"}
SPEED = {"speed": {"topic": "plc/speed"}}
MICROPHONE = {"source": "mic", "hop_s": 1}
START_WALL_S = 1.8e9


class Bench:
    """Takes the keys of an asset's table. Unless told otherwise, it hears once a second."""

    def __init__(
        self, *, learn_s=86_400, raise_s=30, clear_s=900, on_change="notice", models=None, **keys
    ):
        self.keys = {
            "acoustic": MICROPHONE,
            "baseline": {"learn_s": learn_s},
            "alerts": {"raise_s": raise_s, "clear_s": clear_s, "on_change": on_change},
        } | keys
        self.models = models or {}
        self.time_s = 0.0
        self.wall_offset_s = START_WALL_S
        self.alerts = []
        self.notices = []
        self.diagnoses = []
        self._start()

    @property
    def now(self):
        return Moment(self.time_s, self.time_s + self.wall_offset_s)

    @property
    def status(self):
        return self.monitor.status(self.now)

    def told(self, kind="machine"):
        """The state and fault of each alert of one kind."""
        return [(alert.state, alert.fault) for alert in self.alerts if alert.kind == kind]

    @property
    def named(self):
        return [alert.fault for alert in self.alerts if alert.fault]

    def call(self, method, *arguments, **options):
        outcome = getattr(self.monitor, method)(*arguments, self.now, **options)
        for alert in outcome.alerts:
            (self.notices if alert.kind == "notice" else self.alerts).append(alert)
        if outcome.diagnosis:
            self.diagnoses.append(outcome.diagnosis)
        return outcome

    def hear(self, seconds, ambient=None, **window):
        """Play rows of one second each, one hop apart."""
        rooms = None if ambient is None else iter(ambient)
        for samples in seconds:
            self.time_s += self.config.acoustic.hop_s
            if rooms:
                self.call("hear_ambient", as_window(next(rooms)))
            self.call("hear", as_window(samples, offset_s=self.time_s, **window))
        return self

    def see(self, frames):
        for frame in frames:
            self.time_s += self.config.thermal.period_s
            self.call("see", frame)
        return self

    def wait(self, duration_s):
        self.time_s += duration_s
        self.call("tick")

    def restart(self, **keys):
        """Pass all state through its stored forms, perhaps into another config."""
        state = json.loads(json.dumps(self.monitor.export_state(), allow_nan=False))
        baselines = unpack(pack(self.monitor.export_baselines()))
        detectors = unpack(pack(self.monitor.export_detectors()))
        self.keys |= keys
        self.wall_offset_s, self.time_s = self.now.wall_s, 0.0
        self._start(state=state, baselines=baselines, detectors=detectors)

    def _start(self, **earlier):
        self.config = Asset.model_validate(self.keys)
        models = {f"{kind}_model": model for kind, model in self.models.items()}
        self.monitor = AssetMonitor("pump", self.config, self.now, **models, **earlier)
        for sensor in ("acoustic", "thermal", "ambient"):
            if getattr(self.config, sensor):
                self.call("sensor_health", sensor, "ok", "")


def as_window(samples, source_rate_hz=RATE_HZ, offset_s=0.0, **fields):
    samples = np.asarray(samples, np.float32)
    return Window(samples - samples.mean(), offset_s, source_rate_hz, **fields)


def quick(**keys):
    """A bench that learns and decides within seconds."""
    return Bench(**{"learn_s": 30, "raise_s": 10, "clear_s": 20} | keys)


def learned(**keys):
    bench = quick(**keys).hear(sound(30))
    assert bench.status.state == "ok"
    return bench


class Says:
    def __init__(self, label, objection=None):
        self.label, self.objection, self.familiar = label, objection, True
        self.probabilities = {}

    def mismatch(self, data):
        return self.objection

    def predict(self, data):
        assert self.objection is None
        return Prediction(self.label, 0.9, self.familiar, self.probabilities)
