import numpy as np
import pytest

from monitor.capture.supervisor import Outage
from monitor.contract import AudioBlock, Demand, Gap, SourceError
from plugins.nidaq import NiDaq
from rigs.daq import RATE_HZ, serving_daq
from rigs.streams import build, collect, only


def test_overrun_is_a_gap_and_a_lost_device_is_reopened():
    with serving_daq() as daq:
        errors = [-200279, -201003]

        def break_twice(items):
            if not (items and isinstance(items[-1], AudioBlock)):
                return False
            if len(only(Gap | Outage, items)) == 2 - len(errors) and errors:
                daq.error = errors.pop(0)
            return only(Outage, items)

        items = collect(build(NiDaq, daq.table), break_twice, channels=2)
        assert daq.microphone.current_excit_val == 0.0021
    gap, outage = only(Gap | Outage, items)
    assert "overflowed" in gap.reason
    assert "-201003" in outage.reason
    block = items[-1]
    assert block.rate_hz == RATE_HZ
    assert np.std(block.samples * block.full_scale_pa, axis=0) == pytest.approx([1, 2], rel=1e-3)


def test_a_missing_driver_points_to_the_server():
    with pytest.raises(SourceError, match="name it as `server`"):
        next(NiDaq(inputs="Dev1/ai0", sensitivity_mv_per_pa=50).stream(Demand()))
