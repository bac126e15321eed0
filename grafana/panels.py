"""The kinds of panel that the dashboard is made of, as Grafana's JSON."""

from typing import Any

Json = dict[str, Any]
SOURCE = {"type": "prometheus", "uid": "${datasource}"}
_TOOLTIP = {"mode": "multi", "sort": "desc"}


def _legend(*, shown: bool) -> Json:
    return {"displayMode": "list", "placement": "bottom", "showLegend": shown, "calcs": []}


def _panel(
    kind: str, title: str, size: tuple[int, int], queries: dict[str, str], about: str = ""
) -> Json:
    """`queries` maps each legend to its expression."""
    instant = kind in ("stat", "table")
    return {
        "type": kind,
        "title": title,
        "description": about,
        "datasource": SOURCE,
        "gridPos": {"w": size[0], "h": size[1]},
        "targets": [
            {
                "refId": chr(ord("A") + index),
                "datasource": SOURCE,
                "expr": expression,
                "legendFormat": legend,
                "instant": instant,
                "range": not instant,
                "format": "table" if kind == "table" else "time_series",
            }
            for index, (legend, expression) in enumerate(queries.items())
        ],
    }


def steps(base: str, colour: str | None = None, start: float = 1) -> Json:
    """One colour, and another from `start` upwards."""
    upper = [{"value": start, "color": colour}] if colour else []
    return {"mode": "absolute", "steps": [{"value": None, "color": base}, *upper]}


def naming(colours: dict[str, str]) -> list[Json]:
    """Show the values 0, 1, 2 and so on as these names, in these colours."""
    options = {
        str(value): {"text": name, "color": colour, "index": value}
        for value, (name, colour) in enumerate(colours.items())
    }
    return [{"type": "value", "options": options}]


def row(title: str) -> Json:
    size = {"w": 24, "h": 1}
    return {"type": "row", "title": title, "collapsed": False, "panels": [], "gridPos": size}


def count(title: str, expression: str, colour: str, about: str) -> Json:
    """A number that takes a colour when it is not 0."""
    return _panel("stat", title, (6, 4), {title: expression}, about) | {
        "fieldConfig": {
            "defaults": {"decimals": 0, "thresholds": steps("text", colour)},
            "overrides": [],
        },
        "options": {
            "colorMode": "value",
            "graphMode": "none",
            "reduceOptions": {"calcs": ["lastNotNull"]},
        },
    }


def chart(
    title: str, queries: dict[str, str], about: str, *, limit: float | None = None, **field: Any
) -> Json:
    """Lines that break where a reading is missing."""
    custom: Json = {"lineWidth": 2, "fillOpacity": 8, "spanNulls": False, "showPoints": "auto"}
    if limit:
        custom |= {"thresholdsStyle": {"mode": "dashed"}, "axisSoftMax": 1.2 * limit}
        field["thresholds"] = steps("transparent", "orange", limit)
    defaults = {"color": {"mode": "palette-classic"}, "custom": custom, **field}
    return _panel("timeseries", title, (8, 8), queries, about) | {
        "fieldConfig": {"defaults": defaults, "overrides": []},
        "options": {"legend": _legend(shown=True), "tooltip": _TOOLTIP},
    }


def timeline(title: str, queries: dict[str, str], colours: dict[str, str], height: int) -> Json:
    defaults = {
        # Under the default, colouring by thresholds, a timeline ignores the names.
        "color": {"mode": "fixed", "fixedColor": "text"},
        "mappings": naming(colours),
        "custom": {"fillOpacity": 85, "lineWidth": 0},
    }
    about = "The worst in each step. A gap means that Prometheus had no contact with the daemon."
    return _panel("state-timeline", title, (24, height), queries, about) | {
        "fieldConfig": {"defaults": defaults, "overrides": []},
        "options": {
            "mergeValues": True,
            "showValue": "auto",
            "rowHeight": 0.85,
            "legend": _legend(shown=False),
            "tooltip": {"mode": "single", "sort": "none"},
        },
    }


def table(
    title: str, queries: dict[str, str], columns: dict[str, Json], *, worst: list[str], about: str
) -> Json:
    """A row for each set of labels. `columns` orders and styles the labels and the queries."""
    names = {f"Value #{chr(ord('A') + index)}": name for index, name in enumerate(queries)}
    originals = {name: original for original, name in names.items()}
    order = {originals.get(name, name): index for index, name in enumerate(columns)}
    layout = {"excludeByName": {"Time": True}, "indexByName": order, "renameByName": names}
    overrides = [
        {
            "matcher": {"id": "byName", "options": name},
            "properties": [{"id": key, "value": value} for key, value in style.items()],
        }
        for name, style in columns.items()
        if style
    ]
    return _panel("table", title, (24, 10), queries, about) | {
        "transformations": [{"id": "merge", "options": {}}, {"id": "organize", "options": layout}],
        "fieldConfig": {"defaults": {"custom": {"filterable": True}}, "overrides": overrides},
        "options": {
            "showHeader": True,
            "sortBy": [{"displayName": it, "desc": True} for it in worst],
        },
    }


def arrange(panels: list[Json]) -> list[Json]:
    """Number the panels, and place them from left to right on Grafana's 24 columns."""
    x = y = 0
    for number, panel in enumerate(panels, 1):
        place = panel["gridPos"]
        panel |= {"id": number, "gridPos": place | {"x": x, "y": y}}
        x = (x + place["w"]) % 24
        y += 0 if x else place["h"]
    return panels
