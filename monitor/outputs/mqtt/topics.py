"""The names of a box's topics."""


def topic_of(node: str, *levels: str) -> str:
    return "/".join(("bearing-monitor", node, *levels))
