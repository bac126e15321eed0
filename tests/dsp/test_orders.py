import pytest
from pydantic import ValidationError

from monitor.config.assets import Asset
from monitor.config.catalogue import CATALOGUE
from monitor.dsp.orders import fault_orders

MIC = {"acoustic": {"source": "mic"}, "rpm": 1500}


def test_orders_agree_with_those_published_for_the_cwru_rig():
    assert fault_orders(*CATALOGUE["6205"]) == pytest.approx(
        {"outer_race": 3.5848, "inner_race": 5.4152, "ball": 4.7135, "cage": 0.3983}, abs=1e-3
    )


@pytest.mark.parametrize("name", ["6205", 6205, "SKF 6205-2RS C3", "6205ZZ", " 6205/c3 ", ["6205"]])
def test_a_size_is_found_as_people_write_it(name):
    assert [it.pitch_mm for it in Asset(bearing=name, **MIC).bearing] == [39.04]


def test_every_size_is_a_possible_bearing():
    for name in CATALOGUE:
        assert Asset(bearing=name, **MIC).bearing


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"bearing": "62050"}, "not in the catalogue"),
        ({"bearing": "NU205"}, "Give its geometry"),
        ({"bearing": {"elements": 9, "element_mm": 39.04, "pitch_mm": 7.94}}, "do not fit"),
        ({"bearing": "6205", "rpm": None}, "need rpm"),
    ],
)
def test_a_bearing_that_cannot_be_used_is_refused(keys, words):
    with pytest.raises(ValidationError, match=words):
        Asset(**MIC | keys)
