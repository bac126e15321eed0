"""How bad it is, by number."""

STAGE_WORDS = ("none", "watch", "plan", "repair", "urgent")
