"""Words for a technician: what changed, by how much, since when, and what to check."""

from collections.abc import Collection, Mapping
from datetime import UTC, datetime

from monitor.alarms.fault_lines import CLEAR_DB
from monitor.alarms.findings import Finding, Key
from monitor.alarms.records import BaselineStatus, Diagnosis, SensorStatus, State
from monitor.alarms.votes import Vote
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
_CHECK_PART = {
    "outer_race": "Check the bearing's lubrication, load and seat, and plan its replacement.",
    "inner_race": "Check the bearing's lubrication and fit on the shaft, and plan its replacement.",
    "ball": "Check the grease for metal, and plan the bearing's replacement.",
    "cage": "Inspect the bearing soon: a damaged cage can fail suddenly.",
}
_CHECK_FAULT = "Inspect the machine for this fault, and plan the repair."
_CHECK_HEAT = "Check the lubrication (too little or too much), load, alignment and cooling."
_CHECK_CHANGE = (
    "Listen to the bearing, and check its lubrication, speed and load, and whether the sensor "
    "has moved. If all is well, run `baseline accept`."
)


def detail(diagnosis: Diagnosis, vote: Vote, config: Asset) -> str:
    """What a vote for a finding measured."""
    sense = "sound" if diagnosis.sensor == "acoustic" else "thermal picture"
    if vote.cause == "model" and diagnosis.prediction:
        confidence = diagnosis.prediction.confidence
        return f"the {sense} matches the fault {vote.fault} (confidence {confidence:.0%})"
    if vote.cause == "undecided":
        return f"the {sense} matches a fault, but the model cannot tell which"
    if vote.cause == "line" and vote.fault:
        return (
            f"the {vote.fault.replace('_', ' ')} line has grown "
            f"{diagnosis.line_growth_db[vote.fault]:.0f} dB over the baseline"
        )
    if vote.cause != "baseline" and config.thermal:
        return _over_limit(diagnosis, vote.cause.removesuffix("_limit"), config)
    if diagnosis.rise_over_baseline_k is not None:
        return (
            f"the hot spot is at {diagnosis.hot_spot_c:.0f} °C, "
            f"{diagnosis.rise_over_baseline_k:.0f} K above its baseline"
        )
    text = f"the {sense} differs from its baseline by {diagnosis.anomaly:.1f} times the threshold"
    if diagnosis.change_db is not None:
        text += f", most near {diagnosis.change_hz:.0f} Hz ({diagnosis.change_db:+.0f} dB)"
    growths = diagnosis.line_growth_db
    if not diagnosis.line_fault and max(growths.values(), default=0) >= CLEAR_DB:
        fault = max(growths, key=growths.__getitem__)
        text += f", with a new beat near the {fault.replace('_', ' ')} line"
    return text


def _over_limit(diagnosis: Diagnosis, level: str, config: Asset) -> str:
    text = f"the hot spot is at {diagnosis.hot_spot_c:.0f} °C"
    if diagnosis.hot_spot_c >= (limit_c := getattr(config.thermal, f"{level}_c")):
        return f"{text}, past the {level} limit of {limit_c:g} °C"
    return (
        f"{text}, {diagnosis.rise_over_reference_k:.0f} K above the reference and past the "
        f"{level} limit of {getattr(config.thermal, f'{level}_rise_k'):g} K"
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


def advice(findings: Collection[Key]) -> str:
    """What to check first."""
    steps = [_CHECK_PART.get(key.fault, _CHECK_FAULT) for key in findings if key.fault][:1]
    if any(key.sensor == "thermal" and not key.fault for key in findings):
        steps.append(_CHECK_HEAT)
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
