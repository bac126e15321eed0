import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from monitor.config.load import load_config
from monitor.errors import InputError

HEAD = """
sources.sim.plugin = "simulator"
mqtt = {}
defaults.acoustic.source = "sim"
assets.pump.acoustic.channel = 1
assets.fan.acoustic.channel = 2
"""


def load(folder, text, head=HEAD):
    (folder / "a.toml").write_text(head + text)
    return load_config(folder / "a.toml")


def test_tables_are_merged_key_by_key_and_an_assets_own_keys_win(tmp_path):
    pump, fan = load(
        tmp_path,
        """
        defaults.rpm = 1500
        defaults.bearing = { size = "6205", name = "motor" }
        defaults.alerts = { raise_s = 600, clear_s = 60 }
        defaults.acoustic.model = "m.npz"
        assets.fan.alerts.raise_s = 5
        assets.fan.bearing = { bpfo = 3.05, bpfi = 4.95 }
        """,
    ).assets.values()
    assert (pump.alerts.raise_s, fan.alerts.raise_s, fan.alerts.clear_s) == (600, 5, 60)
    assert (fan.acoustic.channel, fan.acoustic.model) == (2, tmp_path / "m.npz")
    assert (pump.bearing[0].name, fan.bearing[0].name) == ("motor", None)


def test_a_sensors_defaults_give_no_asset_that_sensor(tmp_path):
    assets = load(
        tmp_path,
        """
        defaults.thermal = { source = "sim", alarm_c = 70 }
        defaults.ambient = { source = "sim", channel = 8 }
        defaults.speed.topic = "plc"
        assets.fan.ambient = {}
        [assets.oven.thermal]
        """,
    ).assets
    assert [assets["pump"].thermal, assets["pump"].ambient, assets["pump"].speed] == [None] * 3
    assert assets["fan"].ambient.channel == 8
    assert (assets["oven"].acoustic, assets["oven"].thermal.alarm_c) == (None, 70)


def test_a_default_gives_way_to_another_way_of_saying_it(tmp_path):
    fan = load(
        tmp_path,
        """
        defaults.acoustic.sensitivity_mv_per_pa = 50
        defaults.acoustic.full_scale_v = 5
        defaults.speed = { topic = "plc", field = "rpm" }
        assets.fan.acoustic.calibrator_dbfs = -20
        assets.fan.speed.query = "fan.v"
        """,
    ).assets["fan"]
    assert (fan.acoustic.full_scale_v, fan.speed.field, fan.speed.topic) == (None, None, "plc")


@pytest.mark.parametrize(
    ("text", "start"),
    [
        ("defaults.alerts.raise_s = -1", "defaults.alerts.raise_s: should be greater"),
        ("defaults.alert.raise_s = 1", "defaults.alert: unknown key. Did you mean alerts?"),
        ("defaults.thermal.period = 1", "defaults.thermal.period: unknown key. Did you mean"),
        ("defaults.thermal = 1", "defaults.thermal: should be a table"),
        ('defaults.bearing = "62O5"', "defaults.bearing"),
        ("default.rpm = 1", "default: unknown key. Did you mean defaults?"),
        ('defaults.link = "http://me:hunter2@127.0.0.1"', "defaults.link: holds an address"),
        (
            'defaults.thermal.source = "sin"\nassets."a.b".thermal = {}\nassets.c.thermal = {}',
            "defaults.thermal.source: no source is named sin",
        ),
        ("defaults.alerts.raise_s = 1\nassets.fan.alerts.raise_s = 0", "assets.fan.alerts.raise_s"),
        ("defaults.thermal.period_s = 1\nassets.fan.thermal = {}", "assets.fan.thermal.source: is"),
        (
            'defaults.thermal.warning_c = 90\nassets.a.thermal = { source = "sim", alarm_c = 70 }',
            "assets.a.thermal: warning_c is above alarm_c (70). "
            "It takes defaults.thermal.warning_c.",
        ),
    ],
)
def test_a_mistake_is_named_once_where_it_is_written(tmp_path, text, start):
    with pytest.raises(InputError) as caught:
        load(tmp_path, text)
    (line,) = str(caught.value).splitlines()
    assert line.startswith(f"{tmp_path / 'a.toml'}: {start}")


KEYS = ["rpm", "acoustic.hop_s", "acoustic.channel", "alerts.raise_s", "baseline.learn_s"]
SOME = st.dictionaries(st.sampled_from(KEYS), st.integers(1, 60))


@settings(max_examples=30)
@given(SOME, SOME)
def test_an_asset_is_the_same_as_when_written_in_full(tmp_path_factory, defaults, own):
    def asset(**tables):
        keys = {f"{name}.{key}": it for name in tables for key, it in tables[name].items()}
        text = "".join(f"{key} = {json.dumps(it)}\n" for key, it in keys.items())
        head = 'sources.sim.plugin = "simulator"\nassets.a.acoustic.source = "sim"\n'
        return load(tmp_path_factory.mktemp("config"), text, head).assets["a"]

    assert asset(defaults=defaults, **{"assets.a": own}) == asset(**{"assets.a": defaults | own})
