"""What to check, for the findings that several detectors share."""

_CHECK_PART = {
    "outer_race": "Check the bearing's lubrication, load and seat, and plan its replacement.",
    "inner_race": "Check the bearing's lubrication and fit on the shaft, and plan its replacement.",
    "ball": "Check the grease for metal, and plan the bearing's replacement.",
    "cage": "Inspect the bearing soon: a damaged cage can fail suddenly.",
}
_CHECK_FAULT = "Inspect the machine for this fault, and plan the repair."
CHECK_HEAT = "Check the lubrication (too little or too much), load, alignment and cooling."


def check_fault(fault: str) -> str:
    return _CHECK_PART.get(fault, _CHECK_FAULT)
