"""What a teardown found, as the name of a fault."""

import unicodedata

from monitor.records import HEALTHY

MAX_FOUND = 60
_MAX_BYTES = 200
"""A label names a folder, and such a name ends at 255 bytes."""
_NO_FAULT = frozenset({"nothing", "none", "ok", "fine", "good", "no_fault", "no_damage"})


def label_of(found: str) -> str:
    """Only letters, digits and inner underscores: "Outer race" is `outer_race`. It may be empty."""
    text = unicodedata.normalize("NFKC", found).casefold()
    words = "".join(it if unicodedata.category(it)[0] in "LMN" else " " for it in text).split()
    label = "_".join(words).encode()[:_MAX_BYTES].decode(errors="ignore").rstrip("_")
    return HEALTHY if label in _NO_FAULT else unicodedata.normalize("NFC", label)
