import pytest
from pydantic import ValidationError

from monitor.config.assets import Asset
from monitor.config.catalogue import CATALOGUE
from monitor.dsp.orders import fault_orders, parts_of

MIC = {"acoustic": {"source": "mic"}, "rpm": 1500}


def test_orders_agree_with_those_published_for_the_cwru_rig():
    assert fault_orders(*CATALOGUE["6205"]) == pytest.approx(
        {"outer_race": 3.5848, "inner_race": 5.4152, "ball": 4.7135, "cage": 0.3983}, abs=1e-3
    )


@pytest.mark.parametrize("name", ["6205", 6205, "SKF 6205-2RS C3", "6205ZZ", " 6205/c3 ", ["6205"]])
def test_a_size_is_found_as_people_write_it(name):
    assert [it.geometry for it in Asset(bearing=name, **MIC).bearing] == [CATALOGUE["6205"]]


def test_every_size_is_a_possible_bearing():
    for name in CATALOGUE:
        assert Asset(bearing=name, **MIC).bearing


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"bearing": "62050"}, "not in the catalogue"),
        ({"bearing": "NU205"}, "bpfo = 3.58"),
        ({"bearing": {"bpfo": 5.4, "bpfi": 3.6}}, "swapped"),
        ({"bearing": {"bpfo": 3.6}}, "together"),
        ({"bearing": {"elements": 9, "pitch_mm": 39}}, "together"),
        ({"bearing": {"name": "fan"}}, "give size"),
        ({"bearing": {"elements": 9, "element_mm": 39.04, "pitch_mm": 7.94}}, "do not fit"),
        ({"bearing": "6205", "rpm": None}, "need rpm"),
    ],
)
def test_a_bearing_that_cannot_be_used_is_refused(keys, words):
    with pytest.raises(ValidationError, match=words):
        Asset(**MIC | keys)


def test_the_ball_count_alone_covers_every_size_in_the_catalogue():
    for geometry in CATALOGUE.values():
        for part in parts_of(Asset(bearing={"elements": geometry[0]}, **MIC).bearing):
            assert part.low < fault_orders(*geometry)[part.fault] < part.high


def test_makers_orders_go_before_the_catalogue_and_scale_with_the_ratio():
    fan = {"name": "fan", "size": "22210 E", "bpfo": 3, "bpfi": 5, "bsf": 2, "ratio": 0.5}
    parts = parts_of(Asset(bearing=[fan, "6205"], **MIC).bearing)
    assert [(it.fault, it.position, it.low, it.typical) for it in parts[:3]] == [
        ("outer_race", "fan", 1.5, False),
        ("inner_race", "fan", 2.5, False),
        ("ball", "fan", 2, False),
    ]
    assert (parts[3].position, parts[3].typical) == ("6205", True)
