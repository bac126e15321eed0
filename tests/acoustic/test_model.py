from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from monitor.acoustic.augment import mixed
from monitor.acoustic.features import ALL_LAYERS
from monitor.acoustic.training import train
from monitor.acoustic.words import LAYERS
from monitor.dsp.spectrum import transform
from monitor.errors import InputError
from monitor.learning.dataset import load_examples
from monitor.learning.evaluation import Verdicts, predict_from
from monitor.learning.model import Example
from monitor.learning.model_file import load_model, save_model
from monitor.records import Window
from plugins.simulator.sound import BearingSound
from rigs import acoustic_trials as trials


def simulated(fault, count, seed=0, rate_hz=20_000):
    sound = BearingSound(20_000, seed).render(10_000 * (count + 1), rpm=1770, fault=fault)
    windows = (Window(sound[n * 10_000 :][:20_000], n / 2, rate_hz) for n in range(count))
    return [Example(window, fault, "", fault, window.offset_s) for window in windows]


def judge(model, examples):
    return Verdicts([e.label for e in examples], model.predict_many([e.data for e in examples]))


@pytest.fixture(scope="module")
def few():
    return simulated("healthy", 15) + simulated("inner_race", 5, 1) + simulated("outer_race", 5, 2)


@pytest.fixture(scope="module")
def models(few):
    return {preset: train(few, preset=preset) for preset in ("default", "paper")}


@pytest.fixture(params=["default", "paper"])
def model(request, models):
    return models[request.param]


def test_a_prediction_is_coherent(model, few):
    for prediction in judge(model, few).predictions:
        assert sum(prediction.probabilities.values()) == pytest.approx(1, abs=1e-5)
        assert prediction.confidence == prediction.probabilities[prediction.label]
        assert prediction.confidence == max(prediction.probabilities.values())
        assert prediction.layer in (LAYERS if model.preset == "paper" else ALL_LAYERS)
        assert (type(prediction.confidence), type(prediction.familiar)) == (float, bool)


@pytest.mark.parametrize("shared", [False, True])
def test_a_window_gets_the_same_verdict_in_any_company(model, few, shared):
    windows = [example.data for example in few]
    for place, scale in (0, 0), (7, 1e4), (15, 0), (16, 1e-4):
        windows[place] = replace(windows[place], samples=windows[place].samples * np.float32(scale))
    spectra = [transform(window.samples) for window in windows] if shared else None
    for window, said in zip(windows, model.predict_many(windows, spectra), strict=True):
        alone = model.predict(window)
        assert (said.label, said.familiar, said.layer) == (alone.label, alone.familiar, alone.layer)
        assert said.probabilities == pytest.approx(alone.probabilities, abs=1e-4)
    assert model.predict_many([]) == []


def test_a_saved_model_predicts_the_same(model, few, tmp_path):
    save_model(model, tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    assert judge(loaded, few) == judge(model, few)
    assert (loaded.preset, loaded.sse_curve) == (model.preset, model.sse_curve)
    assert loaded.vocabulary_size in loaded.sse_curve


def test_training_repeats_exactly(model, few):
    arrays, again = model.export()[1], train(few, preset=model.preset).export()[1]
    assert all(np.array_equal(arrays[name], again[name]) for name in arrays)


@pytest.mark.parametrize("scale", [0, 1e-7])
def test_a_flat_window_is_never_familiar(model, few, scale):
    window = replace(few[0].data, samples=few[0].data.samples * np.float32(scale))
    assert not model.predict(window).familiar


def test_a_lower_rate_than_in_training_is_refused(model, few):
    assert model.mismatch(replace(few[0].data, source_rate_hz=22_050)) is None
    with pytest.raises(InputError, match=r"sampled at 16000 Hz.*Record at 20000 Hz"):
        model.predict(replace(few[0].data, source_rate_hz=16_000))


@pytest.mark.parametrize("cause", ["damaged", "sampled at 8000 Hz"])
def test_the_windows_before_a_bad_one_get_their_verdicts(models, few, cause):
    def windows():
        yield from (example.data for example in few[:21])
        if cause == "damaged":
            raise InputError("a.wav: damaged")
        yield replace(few[0].data, source_rate_hz=8_000)

    said = []
    with pytest.raises(InputError, match=f"^a.wav: [^:]*{cause}"):
        said.extend(predict_from("a.wav", models["default"], windows()))
    assert [it.label for _, it in said] == [example.label for example in few[:21]]


def test_a_model_hears_only_the_band_that_all_its_recordings_had():
    examples = simulated("healthy", 3, rate_hz=8_000) + simulated("ball", 3)
    model = train(examples, preset="paper")
    assert model.mismatch(examples[0].data) is None
    window = examples[-1].data
    whistle = np.sin(2 * np.pi * 7000 * np.arange(20_000) / 20_000) * np.hanning(20_000)
    whistling = replace(window, samples=window.samples + whistle.astype(np.float32))
    assert model.predict(whistling).probabilities == pytest.approx(
        model.predict(window).probabilities
    )


def test_the_default_trains_on_sound_that_a_hum_dominates():
    hum = np.sin(2 * np.pi * 50 * np.arange(20_000) / 20_000).astype(np.float32)
    examples = [
        replace(example, data=replace(example.data, samples=example.data.samples + hum))
        for example in simulated("healthy", 8) + simulated("ball", 8)
    ]
    model = train([example for example in examples if example.offset_s <= 1])
    assert judge(model, [e for e in examples if e.offset_s >= 2]).balanced_accuracy == 1


def test_seconds_of_unequal_classes_are_enough(models):
    unseen = [e for fault in models["default"].labels for e in simulated(fault, 10, seed=9)]
    verdicts = judge(models["default"], unseen)
    assert verdicts.balanced_accuracy == 1
    assert verdicts.familiar_share >= 0.95
    assert models["default"].held_out["count"] == 25


def test_one_window_of_each_class_trains_but_gives_no_score():
    examples = simulated("healthy", 1) + simulated("ball", 1)
    model = train(examples)
    assert judge(model, examples).balanced_accuracy == 1
    assert model.held_out is None


def test_a_fault_that_is_only_a_faint_hiss_gets_a_quiet_vote(tmp_path):
    def dry(count, seed):
        rng = np.random.default_rng(seed)
        for example in simulated("healthy", count, seed):
            noise = signal.lfilter([1, -1], 1, rng.standard_normal(20_000))
            window = replace(example.data, samples=mixed(example.data.samples, noise, 14))
            yield replace(example, data=window, label="dry", recording="dry")

    save_model(train([*simulated("healthy", 9), *dry(9, 1)]), tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz")
    assert judge(model, [*simulated("healthy", 20, 2), *dry(20, 3)]).balanced_accuracy >= 0.95


def test_unusable_training_data_is_refused(few):
    with pytest.raises(InputError, match="two classes"):
        train(few[:15])
    flat = Window(np.zeros(20_000, np.float32), 0, 20_000)
    with pytest.raises(InputError, match="no keypoints"):
        train([replace(example, data=flat) for example in few])
    with pytest.raises(InputError, match="kurtosis, entropy, sift"):
        train(few, preset="paper", layers=["orders"])


@pytest.fixture(scope="module")
def sound(data):
    return load_examples("acoustic", data / "bearing-sound")


def test_the_paper_preset_on_real_sound(data, sound):
    trial = trials.time_trial(sound, trials.interference(data), seed=0)
    verdicts = judge(train(trial.known, preset="paper"), trial.tests[trials.CLEAN])
    assert verdicts.balanced_accuracy >= 0.8
    assert {prediction.layer for prediction in verdicts.predictions} == set(LAYERS)
    assert verdicts.mean_confidence == pytest.approx(verdicts.balanced_accuracy, abs=0.1)
    plain = judge(train(trial.known, preset="paper", layers=["sift"]), trial.tests[trials.CLEAN])
    assert {prediction.layer for prediction in plain.predictions} == {"sift"}


def test_the_default_on_real_sound_under_noise(data, sound):
    noises = trials.interference(data)
    trial = trials.time_trial(sound, noises, seed=0)
    model = train(trial.known)
    for column, accuracy, familiar in [
        (trials.CLEAN, 0.99, 0.95),
        (trials.QUIET, 0.99, 0.95),
        (trials.WHITE, 0.965, 0.9),
        (trials.INTERFERED, 0.95, 0.8),
    ]:
        verdicts = judge(model, trial.tests[column])
        assert verdicts.balanced_accuracy >= accuracy, column
        assert verdicts.familiar_share >= familiar, column
        assert verdicts.mean_confidence == pytest.approx(verdicts.balanced_accuracy, abs=0.06)
    assert np.mean([model.predict(window).familiar for window in noises]) <= 0.1

    # The same machine with a faint new beat keeps its timbre, and must not pass as healthy.
    healthy = [example.data for example in trial.tests[trials.CLEAN] if example.label == "healthy"]
    ring = np.sin(np.arange(20_000) * 1.1) * np.exp(-(np.arange(20_000) % 187) / 16)
    said = [model.predict(replace(w, samples=mixed(w.samples, ring, 15))) for w in healthy]
    assert not any(prediction.familiar and prediction.label == "healthy" for prediction in said)


def test_the_fault_most_like_healthy_is_not_passed_when_left_out(sound):
    model = train([example for example in sound if example.label != "outer_race"])
    verdicts = judge(model, [example for example in sound if example.label == "outer_race"])
    assert verdicts.share(bool, lambda p: p.familiar and p.label == "healthy") < 0.05


def test_the_default_names_vibration_at_an_unseen_speed(data):
    examples = load_examples("acoustic", data / "bearing-vibration")
    model = train([example for example in examples if example.condition != "600rpm"])
    unseen = [example for example in examples if example.condition == "600rpm"]
    assert judge(model, unseen).balanced_accuracy >= 0.98
