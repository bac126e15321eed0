import numpy as np
import pytest

from monitor.contract import Frame, Gap
from plugins.gige import GigeCamera
from rigs.gige import FakeAx5, isolated
from rigs.processes import cli
from rigs.streams import build, collect, only


@isolated
def test_camera_is_discovered_on_request_set_to_its_wide_range_and_checked_for_loss(tmp_path):
    with FakeAx5(tmp_path, lost_packets=0.05) as camera:
        camera.start()
        assert GigeCamera.discover(network=False) == []
        assert 'plugin = "gige"\naddress = "127.0.0.1"' in cli("devices", "--network").stdout
        source = build(GigeCamera, camera.table, wide_range=True)
        items = collect(source, lambda got: only(Gap, got) and only(Frame, got)[3:], period_s=0.1)
        assert list(camera.settings().values()) == [
            "On",
            "Low",
            "LowGainMode",
            "bit14bit",
            "Automatic",
        ]
        # The client above was killed, so the camera is still reserved for it and sending to it.
        assert isinstance(collect(source, lambda got: got)[0], Frame)
    for frame in only(Frame, items):
        assert frame.kelvin_per_count == 0.4
        assert frame.top_count * 0.4 == pytest.approx(550 + 273, abs=1)
        assert frame.settings == "SensorGainMode = LowGainMode, NUCMode = Automatic"
        assert frame.pixels.max() < 2**14
        # The ramp is even along each diagonal, unless a spoiled frame slipped through.
        np.testing.assert_array_equal(frame.pixels[1:, :-1], frame.pixels[:-1, 1:])


@isolated
def test_an_a70_is_set_to_linear_temperature_and_refuses_another_scale(tmp_path):
    with FakeAx5(tmp_path, model="A70") as camera:
        camera.start()
        frame = collect(build(GigeCamera, camera.table), lambda got: only(Frame, got))[-1]
        assert (frame.kelvin_per_count, frame.settings) == (
            0.01,
            "IRFormat = TemperatureLinear10mK",
        )
        refused = collect(build(GigeCamera, camera.table, kelvin_per_count=0.04))
        assert "Remove kelvin_per_count" in refused[0].reason
