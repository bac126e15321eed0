"""What every detector must do."""

import json

import numpy as np
import pytest

from monitor.assets.camera import CameraPipeline
from monitor.assets.microphone import MicrophonePipeline
from monitor.assets.run_state import RunState
from monitor.config.assets import Asset
from monitor.contract import Frame
from monitor.detectors.contract import Diagnosis
from monitor.detectors.measures import measure_windows
from monitor.detectors.registry import detector_classes
from monitor.records import RATE_HZ, Moment, Prediction
from monitor.storage.arrays import pack, unpack
from plugins.simulator.heat import housing_frame
from plugins.simulator.sound import BearingSound
from rigs.bench import as_window

CONFIG = Asset(
    rpm=1770,
    bearing="6205",
    acoustic={"source": "s", "hop_s": 1},
    thermal={
        "source": "s",
        "period_s": 1,
        "reference_roi": [0, 0, 30, 30],
        "roi": [80, 60, 160, 140],
        "warning_c": 45,
        "alarm_c": 50,
    },
    baseline={"learn_s": 20},
    alerts={"raise_s": 4},
)
EVERY = [(sensor, name) for sensor in ("acoustic", "thermal") for name in detector_classes(sensor)]


class AlwaysFaulty:
    def mismatch(self, data):
        return None

    def predict(self, data):
        return Prediction("ball", 0.9, True, {"ball": 0.9})


def pipeline_for(sensor, config=CONFIG):
    if sensor == "thermal":
        return CameraPipeline(config, AlwaysFaulty())
    return MicrophonePipeline(config, AlwaysFaulty())


def play(pipeline, seconds, video):
    """Healthy for 30 s, and faulty from then on."""
    sound, random = BearingSound(RATE_HZ, seconds.start), np.random.default_rng(seconds.start)
    run_state = RunState(CONFIG, {})
    for second in seconds:
        at, fault = Moment(second, second), "healthy" if second < 30 else "inner_race"
        conditions = Diagnosis(sensor=pipeline.kind, at=at, duration_s=1, rpm=1770)
        if pipeline.kind == "acoustic":
            window = as_window(sound.render(RATE_HZ, rpm=1770, fault=fault))
            yield pipeline.hear(measure_windows([window])[0], conditions, run_state, None)
        else:
            frame = housing_frame(random, fault=fault, fault_rise_k=30)
            frame = Frame(frame.pixels) if video else frame
            yield pipeline.see(frame, conditions, run_state)


@pytest.mark.parametrize(("sensor", "name"), EVERY)
def test_it_gives_only_what_it_declares_and_words_its_symptoms(sensor, name, monkeypatch):
    given, shown = [], []
    for video in (False, True):  # and for sound, with a bearing and without
        pipeline = pipeline_for(sensor, CONFIG.model_copy(update={"bearing": ()} if video else {}))
        detector = pipeline.detectors[name]

        def noted(*arguments, measure=detector.measure):
            given.append(measure(*arguments))
            return given[-1]

        monkeypatch.setattr(detector, "measure", noted)
        for diagnosis in play(pipeline, range(60), video):
            shown += [it for it in detector.judge(diagnosis) if it.present]
    assert {key for values in given for key in values if values[key] is not None} <= {
        it.name for it in detector.measurements(sensor)
    }
    assert any(given)
    json.dumps(given, allow_nan=False)
    assert all(it.meaning.endswith(".") for it in detector.measurements(sensor))
    assert {it.cause for it in shown} == set(detector.causes)
    assert all(it.detail and not it.healthy for it in shown)


@pytest.mark.parametrize(("sensor", "name"), EVERY)
@pytest.mark.parametrize("stop_s", [10, 28, 38])
def test_its_stored_arrays_come_back_as_they_were(sensor, name, stop_s):
    first, second = pipeline_for(sensor), pipeline_for(sensor)
    list(play(first, range(stop_s), video=False))
    assert set(first.detectors[name].export()) <= set(first.detectors[name].arrays)
    second.baseline.restore(first.baseline.export())
    second.restore_detectors(
        unpack(pack({sensor: first.export_detectors(unfinished=True)})).get(sensor, {})
    )
    np.testing.assert_equal(second.detectors[name].export(), first.detectors[name].export())
    np.testing.assert_equal(*(it.detectors[name].export_unfinished() for it in (first, second)))
    assert [it.running for it in play(second, range(stop_s, 45), video=False)][-1]
