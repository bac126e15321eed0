from pathlib import Path

import pytest

from monitor.config.load import load_config
from monitor.contract import Demand
from monitor.errors import InputError

EXAMPLE = Path(__file__).parents[2] / "config.toml"
MINIMAL = """
[sources.tape]
plugin = "replay"
path = ["a.wav", "/b.wav"]
[assets.pump.acoustic]
source = "tape"
"""


def load(tmp_path, text):
    (path := tmp_path / "config.toml").write_bytes(text.encode())
    return load_config(path)


def test_an_asset_needs_only_a_source_and_paths_start_at_the_file(tmp_path):
    config = load(tmp_path, MINIMAL + 'channel = 3\nmodel = "m.npz"')
    assert config.mqtt is None
    assert config.monitor.state_dir == tmp_path / "state"
    assert config.sources["tape"].path == (tmp_path / "a.wav", Path("/b.wav"))
    assert config.assets["pump"].acoustic.model == tmp_path / "m.npz"
    assert config.demand("tape") == Demand(channels=3)


def test_a_file_from_notepad_reads_like_a_clean_one(tmp_path):
    text = EXAMPLE.read_text()
    assert load(tmp_path, "\ufeff" + text.replace("\n", "\r\n")) == load(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("hop = 1", "assets.pump.acoustic.hop: unknown key. Did you mean hop_s?"),
        ("[mqqt]", "mqqt: unknown key. Did you mean mqtt?"),
        ("[source.x]", "source: unknown key. Did you mean sources?"),
        ("[assets.pump.alerts]\nrise_s = 1", "Did you mean raise_s?"),
        ("[assets.pump]\nbearing = { elemnts = 9 }", "Did you mean elements?"),
        ('[sources.x]\nplugin = "reply"', "Did you mean replay?"),
        ('[sources.x]\nplugin = "replay"\npath = "a"\nlop = true', "Did you mean loop?"),
        ('[sources.x]\nplugin = "replay"', "sources.x.path: is missing"),
        ('[sources.x]\nplugin = "simulator"\nrpm = 1', "sources.x: rpm should be"),
        ('[assets.fan.acoustic]\nsource = "tap"', "no source is named tap. Did you mean tape?"),
        ('[assets."a/b".acoustic]\nsource = "tape"', "no /, + or #"),
        ('[monitor]\nnode = "a#"', "monitor.node: a name has"),
        ("channel = 0", "channel: should be greater than or equal to 1"),
        ("hop_s = nan", "hop_s: should be a finite number"),
        ("hop_s = 0,5", "decimals take a point"),
        ("hop_s =\u00a01", "Retype the no-break space"),
        ("model = \u201cm.npz\u201d", "Retype the left double quotation mark"),
        ("```", "Remove the ``` lines"),
        ('[page]\nhost = "0.0.0.0"', "needs password_file"),
        ('[assets.pump.speed]\ntopic = "a"', "Add an [mqtt] table"),
        ('[assets.pump.ambient]\nsource = "tape"', "own microphone"),
        ('[mqtt]\ntls = false\nca_file = "ca.pem"', "contradicts"),
    ],
)
def test_a_mistake_is_named_with_its_key_and_fix(tmp_path, text, message):
    with pytest.raises(InputError) as caught:
        load(tmp_path, MINIMAL + text)
    assert message in str(caught.value)
    assert str(caught.value).startswith(str(tmp_path / "config.toml"))


@pytest.mark.parametrize(
    "text",
    [
        '[mqtt]\npassword = "hunter2"',
        '[mqtt]\npasword = "hunter2"',
        '[mqtt]\nhost = "mqtt://me:hunter2@broker"',
        '[mqtt]\npassword = "hunter2',
        '[notify]\nurl = "tgram://hunter2/1"',
        '[notify]\na = "tgram://hunter2/1"',
        '[notify.a]\nuri = "tgram://hunter2/1"',
        '[notify.a]\nurl_file = "tgram://hunter2/1"',
        '[notify.a]\nurl = ["tgram://hunter2/1"]',
        '[notify.a]\nurl = "hunter2"',
        '[notify.a]\nurl = "tgram://hunter2/1, json://127.0.0.1"',
        '[notify.a]\nurl = "tgram://hunter2/1"\nmin_stage = 5',
        '[sources.c]\nplugin = "opencv"\nuri = "rtsp://me:hunter2@cam"',
        '[assets.b.thermal]\nsource = "rtsp://me:hunter2@cam"',
    ],
)
def test_no_message_repeats_a_secret(tmp_path, text):
    with pytest.raises(InputError) as caught:
        load(tmp_path, MINIMAL + text)
    assert "hunter2" not in str(caught.value)
