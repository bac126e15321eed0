"""Whatever is written under whichever key, the answer is a config or a message that names it."""

import dataclasses
import json
import typing

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from monitor.config.load import Config, load_config, state_dir_of
from monitor.daemon.outputs import wanted_outputs
from monitor.errors import InputError
from monitor.registry import registered

NEEDED = {
    "replay": {"path": "a.wav"},
    "simulator": {},
    "sounddevice": {"device": "mic"},
    "opencv": {"device": "/dev/video0"},
    "gige": {"address": "127.0.0.1"},
    "nidaq": {"inputs": "Dev1/ai0", "sensitivity_mv_per_pa": 50},
}
BASE = {f"sources.{name}.plugin": name for name in NEEDED}
BASE |= {f"sources.{name}.{key}": it for name in NEEDED for key, it in NEEDED[name].items()}
BASE |= {"mqtt.host": "127.0.0.1", "assets.a.rpm": 1500, "assets.a.speed.topic": "t"}
BASE |= {f"assets.a.{it}.source": "simulator" for it in ("acoustic", "thermal")}
BASE |= {"assets.a.ambient.source": "replay", "notify.a.url": "json://127.0.0.1"}
ODD = [
    "~bearing/state",
    "127.0.0..1",
    "a\tb",
    "a\0b",
    "",
    " ",
    "x" * 70_000,
    "é" * 64,
    "~",
    "[",
    True,
]
ODD += [-9400, 0, 1e308, 1e-308, 2**62, [], [0, 0], ["~nobody-at-all/a"]]
SECRET = "rtsp://user:hunter2@127.0.0.1/a"


def models_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return [annotation]
    return [it for member in typing.get_args(annotation) for it in models_in(member)]


def keys_of(model, prefix=""):
    for name, field in model.model_fields.items():
        below = models_in(field.annotation)
        if name == "bearing" or (prefix and not below):
            yield prefix + name
        if below:
            yield from keys_of(below[0], f"{prefix}{name}." + "a." * (name in ("assets", "notify")))


KEYS = [*keys_of(Config)]
KEYS += [
    f"sources.{name}.{field.name}"
    for name in NEEDED
    for field in dataclasses.fields(registered("sources")[name].load())
]


def tried(folder, key, value):
    """The message, or None after all that the daemon derives from the config has worked."""
    lines = (f"{name} = {json.dumps(it)}\n" for name, it in (BASE | {key: value}).items())
    (folder / "a.toml").write_text("".join(lines))
    try:
        config = load_config(folder / "a.toml")
    except InputError as error:
        return str(error)
    try:
        wanted_outputs(config)
    except InputError:
        return None  # a file that the key names is missing
    asset = config.assets["a"]
    for host in (config.mqtt.host, config.page.host, config.metrics.host):
        assert host.encode("idna")
    assert all(0 < (it.full_scale_pa or 1) < 1e30 for it in (asset.acoustic, asset.ambient))
    assert asset.speed.topic.isprintable()
    return None


def test_the_base_is_valid_and_has_all_keys(tmp_path):
    assert tried(tmp_path, "monitor.node", "a") is None
    assert {"assets.a.bearing.bpfo", "page.password_file", "sources.opencv.ca_file"} < set(KEYS)


@pytest.mark.parametrize("key", KEYS)
def test_an_odd_value_is_taken_or_named_and_a_password_is_never_shown(tmp_path, key):
    for value in ODD:
        if message := tried(tmp_path, key, value):
            table, _, name = key.rpartition(".")
            assert name in message or table in message, value
    message = tried(tmp_path, key, SECRET)
    assert "hunter2" not in (message or "")
    assert message or key.endswith(("password", "notify.a.url"))


@given(
    st.sampled_from(KEYS), st.text(st.characters(max_codepoint=0xD7FF)) | st.floats(-1e300, 1e300)
)
def test_no_value_gives_a_traceback(tmp_path_factory, key, value):
    assert tried(tmp_path_factory.mktemp("config"), key, value) != ""


@pytest.mark.parametrize("head", ['[monitor]\nstate_dir = "var"', "monitor.state_dir='var'"])
def test_the_state_folder_is_found_despite_a_slip(tmp_path, head):
    (tmp_path / "a.toml").write_text(f'# state_dir = "old"\n{head}\n[assets.a\n')
    assert state_dir_of(tmp_path / "a.toml") == tmp_path / "var"
