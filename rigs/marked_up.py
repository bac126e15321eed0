"""An asset whose names would do harm if they were taken for markup, a query or a pattern."""

import functools
import itertools
import json

from monitor.acoustic.training import train
from monitor.capture.windows import sliding_windows
from monitor.contract import Demand
from monitor.learning.model import Example
from monitor.learning.model_file import save_model
from plugins.simulator import Simulator

ASSET = "<img src=x onerror=alert(1)> \"p\" 'q' \\ (.*|$) &amp;"
LABEL = "<b onclick=alert(2)>worn</b>"
LOCATION = "<script>alert(3)</script>"
NAMES = ('Zoë <b onclick=alert(5)>"O\'Neil"</b>', "李雷 <img src=x onerror=alert(6)>")
NOTE = "</p><script>alert(7)</script> `a` &lt; =1+1"


@functools.cache
def _model():
    examples = []
    for label, fault in (("healthy", "healthy"), (LABEL, "outer_race")):
        blocks = Simulator(fault=fault, sample_rate=20_000, seed=1).stream(Demand(channels=1))
        windows = itertools.islice(sliding_windows(blocks, hop_s=0.5, channel=0), 24)
        examples += [Example(window, label, "", fault, window.offset_s) for window in windows]
    return train(examples)


def tables(folder, *, fault_after_s=None, asset=""):
    """ASSET, with both sensors and a model that calls its fault LABEL, and a plain `fan`."""
    save_model(_model(), folder / "model.npz")
    fault = f'fault = "outer_race"\nfault_after_s = {fault_after_s}' if fault_after_s else ""
    return f"""
        [sources.pump]
        plugin = "simulator"
        sample_rate = 20000
        {fault}
        [sources.fan]
        plugin = "simulator"
        sample_rate = 20000
        [assets.fan]
        acoustic = {{ source = "fan", hop_s = 1 }}
        rpm = 900
        bearing = "6205"
        [assets.{json.dumps(ASSET)}]
        location = {json.dumps(LOCATION)}
        link = "javascript:alert(4)"
        {asset}
        rpm = 1770
        bearing = "6205"
        baseline.learn_s = 5
        alerts = {{ raise_s = 2, clear_s = 600 }}
        acoustic = {{ source = "pump", hop_s = 0.25, model = "{folder / "model.npz"}" }}
        [assets.{json.dumps(ASSET)}.thermal]
        source = "pump"
        period_s = 0.5
        roi = [80, 60, 160, 140]
        reference_roi = [0, 0, 40, 40]
    """
