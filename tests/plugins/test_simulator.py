import numpy as np
import pytest
from scipy import signal

from monitor.contract import Demand
from plugins.simulator import Simulator


@pytest.mark.parametrize(
    ("fault", "order"), [("outer_race", 3.585), ("inner_race", 5.415), ("ball", 4.713)]
)
def test_impacts_come_at_the_6205s_published_fault_frequency(fault, order):
    blocks = Simulator(fault=fault, duration_s=4, rpm=1500).stream(Demand(channels=1))
    sound = np.concatenate([block.samples[:, 0] for block in blocks])
    ringing = signal.sosfilt(signal.butter(4, 2000, "high", fs=48_000, output="sos"), sound)
    hz, power = signal.periodogram(np.abs(signal.hilbert(ringing)), 48_000)
    assert hz[hz > 40][power[hz > 40].argmax()] == pytest.approx(order * 25, rel=0.01)


def test_the_housing_warms_only_once_the_fault_begins():
    source = Simulator(fault="ball", fault_after_s=5, warm_s=3, duration_s=20)
    frames = list(source.stream(Demand(period_s=1)))
    hottest_c = [frame.pixels.max() * frame.kelvin_per_count - 273.15 for frame in frames]
    assert frames[0].pixels.shape == (256, 320)
    assert hottest_c[:5] == pytest.approx([40] * 5, abs=0.5)
    assert hottest_c[4] + 1 < hottest_c[7] < hottest_c[-1] - 1
