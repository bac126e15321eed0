"""Temperatures, thermal baselines and warm-ups."""

import math
from dataclasses import replace

import cv2
import numpy as np
import pytest

from monitor.contract import Frame
from monitor.records import Prediction
from monitor.thermal.palette import by_hue
from plugins.simulator.heat import housing_frame
from rigs.bench import Bench

ROI, CORNER = [80, 60, 160, 140], [0, 0, 30, 30]
RANDOM = np.random.default_rng(0)


def frames(count, **heat):
    return [housing_frame(RANDOM, **heat) for _ in range(min(count, 2))] * max(count // 2, 1)


def warming(count, start_k, end_k):
    """Frames 30 s apart, with a time constant of a quarter of an hour."""
    for step in range(count):
        yield housing_frame(RANDOM, rise_k=end_k + (start_k - end_k) * math.exp(-step / 30))


def video(frame, gain=1.0, offset=0):
    pixels = frame.pixels.astype(np.float32)
    grey = (pixels - pixels.min()) / np.ptp(pixels) * 180 * gain + offset
    return Frame((grey + RANDOM.normal(0, 2, grey.shape)).clip(0, 255).astype(np.uint8))


def camera(learn_s=300, thermal=None, **keys):
    table = {"source": "cam", "roi": ROI, "period_s": 30} | (thermal or {})
    return Bench(acoustic=None, thermal=table, learn_s=learn_s, raise_s=300, **keys)


class Sized:
    """A model of frames of one size, which finds a fault in all of them."""

    def __init__(self, shape):
        self.shape = shape

    def mismatch(self, data):
        return None if data.pixels.shape == self.shape else "the size differs"

    def predict(self, data):
        return Prediction("ball", 1.0, True, {})


@pytest.mark.parametrize("reference", [None, CORNER])
def test_a_warm_day_and_a_draught_are_no_fault_but_a_warm_bearing_is(reference):
    bench = camera(thermal={"reference_roi": reference}).see(frames(10))
    assert bench.see(frames(20, room_c=40)).status.state == "ok"
    for step in range(60):  # the room cools at once, and the housing follows
        bench.see(frames(1, room_c=22, rise_k=18 + 18 * math.exp(-step / 40)))
    assert not bench.alerts
    bench.see(frames(40, fault="ball", fault_rise_k=20))
    assert bench.told() == [("warning", None)]
    assert "K above its baseline" in bench.alerts[0].message


def test_limits_hold_while_learning():
    bench = camera(86_400).see(frames(10, room_c=50, rise_k=35))
    assert bench.see(frames(4, room_c=50, rise_k=50)).told() == [("warning", None), ("alarm", None)]
    bench = camera(86_400, {"reference_roi": CORNER}).see(frames(10, room_c=0, rise_k=55))
    assert "above the reference and past the warning limit of 50 K" in bench.alerts[0].message


def test_a_warm_up_is_not_learned_as_the_running_temperature():
    bench = camera().see(warming(150, 0, 30))
    assert bench.status.state == "ok"
    assert not bench.see(warming(60, 30, 0)).see(warming(150, 4, 30)).alerts


def test_the_model_waits_for_a_steady_temperature_after_a_start():
    bench = camera(models={"thermal": Sized((256, 320))}, speed={"topic": "run"})
    bench.call("speed", None, False)
    assert bench.see(frames(60, rise_k=0)).status.state == "stopped"
    bench.call("speed", None, True)
    assert not bench.see(warming(40, 0, 18)).alerts
    assert bench.diagnoses[-1].settling
    assert bench.see(frames(40)).told() == [("alarm", "ball")]


def test_a_machine_with_only_short_runs_is_still_judged():
    bench = camera(models={"thermal": Sized((256, 320))}, speed={"topic": "run"})
    picture = video(housing_frame(RANDOM))
    for running in [False, True] * 16:
        bench.call("speed", None, running)
        bench.see([picture] * (10 if running else 40))
    assert bench.told() == [("alarm", "ball")]


@pytest.mark.parametrize("shape", [(256, 320), (140, 160)])
def test_a_model_of_whole_frames_or_of_the_region_judges_stills_at_once(shape):
    bench = camera(models={"thermal": Sized(shape)}).see(warming(8, 0, 30))
    assert bench.told() == [("alarm", "ball")]


def test_a_model_of_other_frames_is_refused():
    sensor = camera(models={"thermal": Sized((60, 80))}).see(frames(2)).status.sensors["thermal"]
    assert (sensor.health, sensor.reason) == ("degraded", "the model is refused: the size differs")


def test_video_has_no_temperatures_and_ignores_the_cameras_gain():
    bench = camera().see(map(video, frames(10)))
    assert bench.see(video(frame, 0.6, 70) for frame in frames(20)).status.state == "ok"
    assert bench.diagnoses[-1].values.get("hot_spot_c") is None
    bench.see(map(video, frames(10, fault="inner_race", fault_rise_k=30)))
    assert (bench.status.state, bench.alerts, len(bench.notices)) == ("ok", [], 1)


def test_a_new_region_or_kind_of_frame_is_learned_anew():
    bench = camera(thermal={"roi": CORNER}).see(frames(10))
    assert "no warmer than the room" in bench.status.baselines["thermal"].notes[0]
    bench.restart(thermal={"source": "cam", "roi": ROI, "period_s": 30})
    assert bench.see(frames(20)).status.state == "ok"
    bench.see(replace(frame, kelvin_per_count=None) for frame in frames(20))
    assert not bench.alerts


def test_accept_raises_the_normal_temperature():
    bench = camera().see(frames(10)).see(frames(10, rise_k=35))
    bench.call("accept_baseline", force=False)
    assert bench.see(frames(20, rise_k=35)).told() == [("warning", None), ("ok", None)]


def knocked(frame):
    return replace(frame, pixels=np.roll(frame.pixels, 150, axis=1))


@pytest.mark.parametrize("learn_s", [300, 86_400])
@pytest.mark.parametrize("away", [frames(40, rise_k=0), [*map(knocked, frames(40, rise_k=83))]])
def test_a_blocked_or_knocked_camera_is_a_sensor_alert_and_ends_no_alarm(away, learn_s):
    bench = camera(learn_s).see(frames(10)).see(frames(10, rise_k=83)).see(away)
    bench.restart()
    assert bench.see(away).told() == [("alarm", None)]
    assert ["view has changed" in it.message for it in bench.alerts if it.sensor] == [True]
    assert bench.see(frames(80)).status.state in ("ok", "learning")
    assert bench.told("sensor") == [("failed", None), ("ok", None)]


def test_someone_who_passes_and_a_housing_that_cools_are_no_change_of_view():
    bench = camera().see(frames(10)).see(frames(4, rise_k=0)).see(frames(4))
    assert not bench.see(warming(200, 18, 0)).see(warming(100, 0, 18)).alerts


def coloured(frame, palette, top_c=70):
    grey = ((frame.pixels * 0.04 - 293.15) / (top_c - 20) * 255).clip(0, 255).astype(np.uint8)
    return Frame(cv2.applyColorMap(grey, palette))


@pytest.mark.parametrize("palette", [cv2.COLORMAP_JET, cv2.COLORMAP_TURBO, cv2.COLORMAP_INFERNO])
def test_a_warmer_spot_is_seen_in_any_palette(palette):
    bench = camera().see(coloured(it, palette) for it in frames(20))
    assert not bench.notices
    bench.see(coloured(it, palette) for it in frames(10, fault="inner_race", fault_rise_k=20))
    assert len(bench.notices) == 1


def test_a_rainbow_is_read_in_its_own_order():
    ramp = np.arange(256, dtype=np.uint8)[None]
    assert np.diff(by_hue(cv2.applyColorMap(ramp, cv2.COLORMAP_JET))[0, ::8].astype(int)).min() > 0


def test_heat_outside_the_region_that_takes_over_the_range_is_no_fault():
    bench = camera(on_change="warning")
    bench.see(coloured(it, cv2.COLORMAP_INFERNO, 40) for it in frames(20))
    for frame in frames(40):
        (hot := coloured(frame, cv2.COLORMAP_INFERNO, 160)).pixels[:, :20] = 255
        bench.see([hot])
    assert not bench.told()
    assert "fix the camera's span" in bench.status.sensors["thermal"].reason


def test_a_frozen_camera_stays_failed_across_a_restart():
    bench = camera().see(frames(10))
    bench.call("sensor_health", "thermal", "failed", "frozen")
    bench.restart()
    assert bench.see(frames(1)).status.state == "unknown"
    bench.call("sensor_health", "thermal", "failed", "frozen")
    assert bench.told("sensor") == [("failed", None)]


def test_with_only_a_camera_a_stop_ends_no_alarm():
    bench = camera().see(frames(10)).see(frames(10, rise_k=83)).see(warming(300, 83, 0))
    assert bench.told() == [("alarm", None)]
    assert bench.see(warming(150, 0, 18)).status.state == "ok"
