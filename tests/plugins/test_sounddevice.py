import sys
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from monitor.contract import AudioBlock, Demand, SourceError
from plugins.sound_inputs import Input, choose, list_inputs, stable_name
from plugins.sounddevice import BlockQueue, SoundCard
from rigs.devices import SoundServer
from rigs.processes import cli
from rigs.streams import build, collect, only

CARDS = """\
 0 [PCH            ]: HDA-Intel - HDA Intel PCH
                      HDA Intel PCH at 0xf7f10000 irq 31
 1 [USB            ]: USB-Audio - Scarlett 2i2 USB
                      Focusrite Scarlett 2i2 USB at usb-0000:00:14.0-2, high speed
 2 [USB_1          ]: USB-Audio - Scarlett 2i2 USB
                      Focusrite Scarlett 2i2 USB at usb-0000:00:14.0-2.1, high speed
"""
STREAMS = """\
00-00: ALC887 Analog : ALC887 Analog : playback 1 : capture 1
00-03: HDMI 0 : HDMI 0 : playback 1
01-00: USB Audio : USB Audio : playback 1 : capture 1
02-00: USB Audio : USB Audio : playback 1 : capture 1
"""


@pytest.fixture
def inputs(tmp_path):
    """Two identical interfaces, of which the first is busy, and a forbidden card."""
    files = {"proc/asound/cards": CARDS, "proc/asound/pcm": STREAMS, "dev/snd/pcmC1D0c": ""}
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    names = ["Scarlett 2i2 USB: Audio (hw:2,0)", "sysdefault", "default"]
    fields = {"max_input_channels": 2, "default_samplerate": 44100.0}
    return list_inputs([fields | {"name": name} for name in names], tmp_path)


@pytest.mark.parametrize(
    ("name", "index"), [("usb-0000:00:14.0-2.1", 0), ("hw:CARD=USB_1,DEV=0", 0), ("Default", 2)]
)
def test_input_is_found_by_port_id_or_name(inputs, name, index):
    assert choose(name, inputs).index == index


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("Scarlett", 'several .* "usb-0000:00:14.0-2", "usb-0000:00:14.0-2.1"'),
        ("usb-0000:00:14.0-2", "in use"),
        ("alc887", "audio group"),
        ("HDMI", "No sound input is named"),
    ],
)
def test_ambiguous_busy_forbidden_and_absent_are_told_apart(inputs, name, cause):
    with pytest.raises(SourceError, match=cause):
        choose(name, inputs)


def test_suggested_names_are_distinct(inputs):
    assert len({stable_name(one, inputs) for one in inputs}) == len(inputs) == 5


@pytest.mark.parametrize("device", ["1", "hw:1,0", "Scarlett (hw:1,0)", " "])
def test_card_number_is_refused(device):
    with pytest.raises(ValueError, match="must be a name"):
        SoundCard(device=device)


def test_block_after_an_overflow_or_a_full_queue_is_marked():
    blocks, samples = BlockQueue(), np.zeros((1, 1), np.float32)
    for index in range(100):
        blocks.put(samples, 1, None, index == 1)
    marks = [blocks.get()[1] for _ in range(40)]
    blocks.put(samples, 1, None, False)
    assert marks == [False, True] + 38 * [False]
    assert blocks.get()[1]


@pytest.mark.parametrize("channels", [1, 2])
def test_channels_arrive_bit_exact_and_unmixed(tmp_path, monkeypatch, channels):
    played = np.random.default_rng(0).integers(-(2**22), 2**22, (30 * 16_000, 2)) / 2**23
    soundfile.write(tmp_path / "noise.wav", played, 16_000, "PCM_24")
    with SoundServer(tmp_path / "noise.wav", 16_000, channels=2) as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        server.start()
        items = collect(
            build(SoundCard, server.table),
            lambda items: sum(block.samples.all() for block in only(AudioBlock, items)) >= 10,
            channels=channels,
        )
        if channels == 2:
            assert 'plugin = "sounddevice"\ndevice = "pulse"' in cli("devices").stdout
    heard = np.concatenate([block.samples for block in items[-8:]])
    start = np.flatnonzero((played[:-1, 0] == heard[0, 0]) & (played[1:, 0] == heard[1, 0]))[0]
    np.testing.assert_array_equal(heard, played[start : start + len(heard)])


def test_a_card_that_is_busy_for_a_moment_at_the_start_is_no_failure(monkeypatch, inputs):
    def opened(**options):
        raise NotImplementedError(options["device"])

    lists = iter([inputs, [Input("Scarlett", ("usb-0000:00:14.0-2",), None, 7, 2, 48_000)]])
    steps = dict.fromkeys(("query_devices", "_terminate", "_initialize"), list)
    driver = SimpleNamespace(InputStream=opened, PortAudioError=OSError, **steps)
    monkeypatch.setitem(sys.modules, "sounddevice", driver)
    monkeypatch.setattr("plugins.sounddevice.list_inputs", lambda _: next(lists))
    with pytest.raises(NotImplementedError, match="7"):
        next(SoundCard(device="usb-0000:00:14.0-2").stream(Demand(channels=1)))
