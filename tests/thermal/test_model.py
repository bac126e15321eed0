from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage
from skimage.transform import downscale_local_mean

from monitor.contract import Frame
from monitor.errors import InputError
from monitor.thermal.heat import body_grid, heat_map
from monitor.thermal.training import train
from monitor.thermal.view import View
from rigs.training_data import FAULTS, housing, housing_examples, housing_model

REGIONS = {"roi": (80, 60, 160, 140), "reference_roi": (0, 0, 40, 40)}


def verdict(model, frame):
    prediction = model.predict(frame)
    return prediction.label if prediction.familiar else "unfamiliar"


def test_heat_map_is_kelvin_above_the_reference():
    frame = housing("outer_race")
    kelvin = ndimage.median_filter(frame.pixels[60:200, 80:240], 3, mode="nearest") * 0.04
    expected = downscale_local_mean(kelvin, 2) - (273.15 + 22)
    np.testing.assert_allclose(
        heat_map(frame, replace(View.of(frame), **REGIONS)), expected, atol=0.03
    )


def test_body_grid_follows_the_body():
    frame = housing("outer_race")
    heat = heat_map(frame, View.of(frame))
    heat = np.pad(heat / heat.max(), 20)
    grid, moved = body_grid(heat)[0], body_grid(np.roll(heat, (7, -5), (0, 1)))[0]
    assert np.ptp(grid) > 0.5
    np.testing.assert_allclose(moved, grid, atol=0.01)


@pytest.mark.parametrize("options", [{}, REGIONS], ids=["background", "regions"])
@pytest.mark.parametrize("fault", FAULTS)
def test_the_day_and_the_camera_scale_change_no_verdict(options, fault):
    model, usual = housing_model(**options), housing(fault)
    dead = usual.pixels.copy()
    dead[5::37, 3::41], dead[9::37, 7::41] = 0, 65_535
    frames = [
        usual,
        housing(fault, room_c=42),
        housing(fault, room_c=-5),
        housing(fault, rise_k=21),
        Frame(usual.pixels * np.uint16(4), 0.01),
        replace(usual, pixels=np.roll(usual.pixels, (6, 8), (0, 1))),
        replace(usual, pixels=dead),
    ]
    assert [verdict(model, frame) for frame in frames] == [fault] * len(frames)


def test_what_training_never_showed_is_not_healthy():
    model, usual = housing_model(), housing("healthy")
    covered = usual.pixels.copy()
    covered[:, 130:220] = 7650
    assert verdict(model, housing("ball")) != "healthy"
    assert verdict(model, housing("healthy", rise_k=27)) != "healthy"
    assert verdict(model, housing("healthy", rise_k=0)) == "unfamiliar"
    assert verdict(model, replace(usual, pixels=covered)) == "unfamiliar"
    assert verdict(model, replace(usual, pixels=usual.pixels * 0)) == "unfamiliar"


@pytest.mark.parametrize(
    ("frame", "reason"),
    [
        (Frame(np.ones((120, 160), np.uint16), 0.04), "160 x 120 pixels"),
        (Frame(np.ones((256, 320), np.uint16)), "no temperature scale"),
        (Frame(np.ones((256, 320), np.uint8)), "8-bit picture"),
    ],
)
def test_another_kind_of_frame_is_refused(frame, reason):
    assert reason in housing_model().mismatch(frame)
    with pytest.raises(InputError, match=reason):
        housing_model().predict(frame)


def test_two_unequal_classes_train():
    model = train(housing_examples(40, ["healthy"]) + housing_examples(3, ["ball"]))
    assert [verdict(model, housing(fault)) for fault in model.labels] == ["ball", "healthy"]


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_identical_frames_train_to_an_even_guess(preset):
    frame = Frame(np.random.default_rng(0).integers(0, 255, (16, 16), np.uint8))
    examples = [replace(e, data=frame) for e in housing_examples(4, FAULTS[:2])]
    assert train(examples, preset=preset).predict(frame).confidence == pytest.approx(0.5, abs=0.15)


def test_training_says_what_is_wrong_with_the_frames():
    examples = housing_examples(4)
    with pytest.raises(InputError, match="'outer_race' has 2 frame"):
        train(examples[:-2])
    with pytest.raises(InputError, match="must lie inside the 320 x 256"):
        train(examples, roi=(200, 0, 160, 140))
    examples[0] = replace(examples[0], data=Frame(np.ones((9, 9), np.uint8)), file="odd.png")
    with pytest.raises(InputError, match=r"odd\.png: the frame is 9 x 9"):
        train(examples)
