"""The limits that charts draw beside a measurement."""

from monitor.config.assets import Asset
from monitor.detectors.impacts import Impacts
from monitor.detectors.level_rise import LevelRise


def limits(config: Asset, name: str) -> dict[str, float]:
    """Each by its word, lowest first. Most measurements have none."""
    rise = LevelRise.thresholds
    known = {
        "anomaly": {"limit": 1.0},
        "impact_depth": {"damage": Impacts.thresholds.deep},
        "rise_db": {"plan": rise.plan_db, "repair": rise.repair_db, "urgent": rise.urgent_db},
    }
    if it := config.thermal:
        known |= {
            "hot_spot_c": {"warning": min(it.warning_c, it.alarm_c), "alarm": it.alarm_c},
            "rise_over_reference_k": {
                "warning": min(it.warning_rise_k, it.alarm_rise_k),
                "alarm": it.alarm_rise_k,
            },
            "rise_over_baseline_k": {"warning": it.baseline_rise_k},
        }
    return known.get(name, {})
