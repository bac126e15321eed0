"""Words for a technician: what changed, by how much, since when, and what to check."""

from collections.abc import Mapping
from datetime import UTC, datetime

from monitor.alarms.findings import Finding, Key
from monitor.alarms.records import BaselineStatus, SensorStatus, State
from monitor.config.assets import Asset
from monitor.contract import Kind
from monitor.records import Sensor

_SENSORS: dict[Sensor, tuple[str, str]] = {
    "acoustic": ("microphone", "Check its cable, power and interface."),
    "thermal": ("thermal camera", "Check its cable, power and network."),
    "ambient": (
        "ambient microphone",
        "Check its cable; until then, neighbours may cause warnings.",
    ),
    "speed": ("speed signal", "Check the PLC or drive, its topic and the broker."),
}
_CHECK_CHANGE = (
    "Listen to the bearing, and check its lubrication, speed and load, and whether the sensor "
    "has moved. If all is well, run `baseline accept`."
)


def summary(findings: Mapping[Key, Finding]) -> str:
    """The findings in a sentence each, named faults first."""
    causes = {key[:2] for key in findings}
    sentences = []
    for key in sorted(findings, key=lambda key: key.fault is None):
        sharper = {"undecided": "model", "warning_limit": "alarm_limit"}.get(key.cause)
        if (key.sensor, sharper) not in causes:
            text = findings[key].detail
            since = datetime.fromtimestamp(findings[key].since_wall_s, UTC)
            sentences.append(f"{text[:1].upper()}{text[1:]}, since {since:%Y-%m-%d %H:%M} UTC.")
    return " ".join(sentences)


def reason(
    state: State,
    findings: Mapping[Key, Finding],
    sensors: Mapping[Sensor, SensorStatus],
    baselines: Mapping[Kind, BaselineStatus],
    *,
    told: bool,
    stranded: bool,
) -> str:
    """Why the asset is in its state.

    `told` means that a speed topic gives the run state, and `stranded` that nothing is left that
    could give the healthy evidence to end a finding.
    """
    learning = {kind: it.progress for kind, it in baselines.items() if it.progress < 1}
    if findings:
        text = summary(findings)
        if stranded:
            text += " What raised this has changed since, so only `baseline reset` can end it."
    elif state == "unknown":
        text = "No sensor gives valid data."
    elif state == "stopped":
        text = "The speed signal says that the machine stands."
        if not told:
            text = (
                "The machine sounds stopped. If it does run, check the microphone's place and gain."
            )
    elif state == "learning":
        shares = ", ".join(f"{kind} {int(share * 100)}%" for kind, share in learning.items())
        text = f"Learning what healthy is: {shares}."
    else:
        text = "No lasting change from the baseline."
    troubles = [
        f" The {_SENSORS[sensor][0]} is {'down' if it.health == 'failed' else it.health}: "
        f"{it.reason.rstrip('.') or 'no data'}."
        for sensor, it in sensors.items()
        if it.health != "ok"
    ]
    return text + "".join(troubles)


def advice(findings: Mapping[Key, str]) -> str:
    """What to check first, from the detectors' advice for each finding."""
    steps = [text for key, text in findings.items() if key.fault and text][:1]
    steps += dict.fromkeys(text for key, text in findings.items() if text and not key.fault)
    if any(key.cause == "alarm_limit" for key in findings):
        steps.insert(0, "Go to the machine now, and consider stopping it.")
    return " ".join(steps) or _CHECK_CHANGE


def sensor_news(sensor: Sensor, status: SensorStatus, *, flapping: bool) -> str:
    """A failure or a recovery."""
    name, check = _SENSORS[sensor]
    if status.health != "failed":
        return f"The {name} works again."
    text = f"The {name} has failed: {status.reason or 'no data'}"
    if not text.endswith("."):  # a plugin's whole sentences end in their own fix
        text += f". {check}"
    if flapping:
        text += " It keeps failing, so its recovery will be announced only once it lasts."
    return text


def addressed(name: str, config: Asset, text: str) -> str:
    """A message with the asset's name and place before it, and its link after."""
    place = f" ({config.location})" if config.location else ""
    return f"{name}{place}: {text}" + (f" See {config.link}" if config.link else "")
