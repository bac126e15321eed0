"""The ambient microphone, on simulated sound."""

from rigs.bench import learned, quick
from rigs.sounds import hiss, sound


def test_an_ambient_microphone_that_gave_nothing_while_learning_still_helps():
    bench = learned(ambient={"source": "room"})
    assert not bench.hear(sound(20) + hiss(20, 0.02), hiss(20, 0.02)).alerts


def test_noise_that_hides_a_fault_does_not_end_its_warning():
    bench = quick(ambient={"source": "room"}).hear(sound(30), hiss(30, 0.002))
    bench.hear(sound(20, fault="ball"), hiss(20, 0.002))
    bench.hear(sound(40, fault="ball") + hiss(40, 0.2), hiss(40, 0.2))
    assert bench.told() == [("warning", None)]
    assert bench.status.sensors["acoustic"].health == "degraded"


def test_a_neighbour_that_falls_silent_is_no_change():
    bench = quick(ambient={"source": "room"}).hear(sound(30) + hiss(30, 0.01), hiss(30, 0.01))
    assert bench.hear(sound(40), hiss(40, 0.001)).status.state == "ok"
    assert not bench.alerts + bench.notices
