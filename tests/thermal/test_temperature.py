import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from monitor.thermal.temperature import measure

ROI = (10, 10, 20, 20)


def scene():
    """A housing at 60 °C in a room at 20 °C, in hundredths of a kelvin."""
    pixels = np.full((60, 80), 29_315, np.uint16)
    pixels[15:25, 15:25] = 33_315
    return pixels


@given(st.integers(0, 59), st.integers(0, 79), st.sampled_from([0, 65_535]), st.booleans())
def test_a_dead_pixel_or_column_changes_no_temperature(row, column, value, whole_column):
    pixels = scene()
    pixels[slice(None) if whole_column else row, column] = value
    for reference in (None, (50, 30, 10, 10)):
        found = measure(pixels, 0.01, ROI, reference)
        assert (found.hot_spot_c, found.room_c) == pytest.approx((60, 20))


def test_heat_outside_the_region_is_not_its_hot_spot():
    pixels = scene()
    pixels[40:50, 40:50] = 40_000
    assert measure(pixels, 0.01, ROI, None).hot_spot_c == pytest.approx(60)
    assert measure(pixels, 0.01, None, None).hot_spot_c == pytest.approx(126.85)
