"""Words for a technician: what changed, by how much, since when, and what to check."""

from collections.abc import Callable, Mapping
from datetime import UTC, datetime

from monitor.alarms.findings import FEWEST, Finding, Key
from monitor.alarms.records import NO_DATA, BaselineStatus, SensorStatus, State
from monitor.config.assets import Asset
from monitor.contract import Kind
from monitor.records import Sensor
from monitor.stages import STAGE_WORDS

SENSOR_NAMES: dict[Sensor, str] = {
    "acoustic": "microphone",
    "thermal": "thermal camera",
    "ambient": "ambient microphone",
    "speed": "speed signal",
}
_CHECK_SENSOR: dict[Sensor, str] = {
    "acoustic": "Check its cable, power and interface.",
    "thermal": "Check its cable, power and network.",
    "ambient": "Check its cable; until then, neighbours may cause warnings.",
    "speed": "Check the PLC or drive, its topic and the broker.",
}
HOW_SOON = {
    1: "Have a look on your next round.",
    2: "Inspect it within a week.",
    3: "Inspect it today, and repair it at the next chance.",
    4: "Go to the machine now, and consider stopping it.",
}
_SHARPER = {
    "knocking": "line",
    "undecided": "model",
    "warning_limit": "alarm_limit",
    "small_rise": "rise",
}
"""A finding goes unmentioned beside one that says the same and more."""
STATE_LOST = (
    "Its stored state was damaged, so an open finding or its baseline may be lost. Check the box's "
    "disk, and inspect the bearing, since what it hears now may be learned as healthy."
)
REMOVED = "It was removed from the config during its {}, and is no longer watched."


def clock_time(wall_s: float) -> str:
    return f"{datetime.fromtimestamp(wall_s, UTC).astimezone():%Y-%m-%d %H:%M %Z}"


def how_bad(stage: int) -> str:
    return f"Stage {stage} of 4 ({STAGE_WORDS[stage]})."


def _telling(findings: Mapping[Key, Finding]) -> list[Key]:
    """The gravest first, and named faults before others. Beside damage, a change is left out."""
    causes = {key[:2] for key in findings}
    least = min(max(it.stage for it in findings.values()), 2)
    return [
        key
        for key in sorted(findings, key=lambda key: (-findings[key].stage, key.fault is None))
        if findings[key].stage >= least and (key.sensor, _SHARPER.get(key.cause)) not in causes
    ]


def summary(findings: Mapping[Key, Finding]) -> str:
    """The findings in a sentence each."""
    return " ".join(_sentence(findings[key]) for key in _telling(findings))


def _sentence(finding: Finding) -> str:
    text, since = finding.detail, clock_time(finding.since_wall_s)
    if finding.missed >= FEWEST and finding.last_wall_s:
        last = clock_time(finding.last_wall_s)
        return f"Found from {since} until {last}, and not yet cleared: {text}."
    return f"{text[:1].upper()}{text[1:]}, since {since}."


def _checks(findings: Mapping[Key, Finding], advice: Callable[[Key], str]) -> list[str]:
    """What to check by each sensor."""
    checks = {key.sensor: advice(key) for key in reversed(_telling(findings))}
    return list(dict.fromkeys(filter(None, reversed(checks.values()))))


def finding_news(
    lead: str, stage: int, findings: Mapping[Key, Finding], advice: Callable[[Key], str]
) -> str:
    """How bad it is, how soon to act, what was found, and what to check."""
    steps = _checks(findings, advice)
    return " ".join([lead, how_bad(stage), HOW_SOON[stage], summary(findings), *steps])


def next_steps(
    stage: int,
    findings: Mapping[Key, Finding],
    advice: Callable[[Key], str],
    sensors: Mapping[Sensor, SensorStatus],
) -> str:
    steps = [HOW_SOON[stage], *_checks(findings, advice)] if stage and findings else []
    failed = (name for name, it in sensors.items() if it.health == "failed" and it != NO_DATA)
    return " ".join([*steps, *(f"Get the {SENSOR_NAMES[it]} working again." for it in failed)])


def reason(
    state: State,
    findings: Mapping[Key, Finding],
    sensors: Mapping[Sensor, SensorStatus],
    baselines: Mapping[Kind, BaselineStatus],
    *,
    told: bool,
    stranded: bool,
    watching: bool,
) -> str:
    """Why the asset is in its state.

    `told` means that a speed topic gives the run state, and `stranded` that nothing is left that
    could give the healthy evidence to end a finding. `watching` means that a symptom is new.
    """
    learning = {kind: it.progress for kind, it in baselines.items() if it.progress < 1}
    if state in ("warning", "alarm"):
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
    elif state == "learning" and any(it.running_in for it in baselines.values()):
        text = "The new bearing is running in. After that, it learns what healthy is."
    elif state == "learning":
        shares = ", ".join(f"{kind} {int(share * 100)}%" for kind, share in learning.items())
        text = f"Learning what healthy is: {shares}."
    elif findings:
        text = f"No damage is found, but this is worth a look. {summary(findings)}"
    elif watching:
        text = "No damage is found. Something has changed just now, and counts only if it lasts."
    else:
        text = "No sign of damage, and no lasting change from the baseline."
    troubles = [
        f" The {SENSOR_NAMES[sensor]} has given no data yet."
        if it == NO_DATA
        else f" The {SENSOR_NAMES[sensor]} is {'down' if it.health == 'failed' else it.health}: "
        f"{it.reason.rstrip('.') or 'no data'}."
        for sensor, it in sensors.items()
        if it.health != "ok"
    ]
    return text + "".join(troubles)


def sensor_news(sensor: Sensor, status: SensorStatus, *, flapping: bool) -> str:
    """A failure or a recovery."""
    name, check = SENSOR_NAMES[sensor], _CHECK_SENSOR[sensor]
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
