"""Charts as plain Vega-Lite. Altair takes a third of a second to load, so these do without it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from seatswap.measures.curve import Curve

Spec = dict[str, Any]
Lines = Mapping[str, tuple[ArrayLike, ArrayLike]]

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#8c6d31"]
GREY = "#98a2b3"
UNIT = {"domain": [0, 1]}
RATE = {"scale": UNIT, "axis": {"format": "%"}}
NAME = {"field": "name", "type": "nominal"}
THEME = {
    "font": "system-ui, sans-serif",
    "view": {"stroke": None},
    "mark": {"color": COLOURS[0]},
    "range": {"category": COLOURS},
    "axis": {
        "gridColor": "#eef0f3",
        "domainColor": GREY,
        "tickColor": GREY,
        "labelColor": "#475467",
        "titleColor": "#475467",
        "labelFontSize": 11,
        "titleFontSize": 12,
        "titleFontWeight": 500,
        "labelLimit": 220,
    },
    "axisQuantitative": {"tickCount": 6},
    "legend": {"orient": "bottom", "columns": 4, "labelFontSize": 12, "symbolOpacity": 1},
}


def specification(chart: Any) -> Spec:
    """A spec or an Altair chart, in the house style and as wide as its place on the page."""
    spec: Spec = chart if isinstance(chart, dict) else chart.to_dict(validate=False)
    size = {"width": "container", "height": 280, "autosize": {"type": "fit-x"}}
    return size | spec | {"config": THEME}


def marks(rows: Iterable[Mapping[str, Any]], mark: Spec, **encoding: Spec) -> Spec:
    """A chart over these rows. Keep users' text in the values: keys are parsed as field paths."""
    return {"data": {"values": list(rows)}, "mark": mark, "encoding": encoding}


def number(field: str, **more: Any) -> Spec:
    return {"field": field, "type": "quantitative", **more}


def colour(names: Sequence[str]) -> Spec:
    """Colour by the `name` field, in this order, so that a name keeps its colour on a page."""
    legend = {"title": None} if len(names) > 1 else None
    return NAME | {"scale": {"domain": list(names)}, "legend": legend}


def guide(start: tuple[float, float], end: tuple[float, float]) -> Spec:
    """A dashed line of reference, to layer with a chart."""
    dashed = {"type": "line", "color": GREY, "strokeDash": [4, 4], "strokeWidth": 1}
    return marks(({"x": x, "y": y} for x, y in (start, end)), dashed, x=number("x"), y=number("y"))


def lines(
    series: Lines,
    x_title: str,
    y_title: str,
    *,
    x: Mapping[str, Any],
    y: Mapping[str, Any],
    **mark: Any,
) -> Spec:
    """A line for each name, through its (xs, ys) in order. `x` and `y` hold `scale` or `axis`."""
    rows = []
    for name, (xs, ys) in series.items():
        points = np.column_stack([xs, ys])
        rows += [
            {"name": name, "order": order, "x": float(f"{a:.5g}"), "y": float(f"{b:.5g}")}
            for order, (a, b) in enumerate(points[np.isfinite(points).all(axis=1)].tolist())
        ]
    return marks(
        rows,
        {"type": "line", "strokeWidth": 2, "strokeJoin": "round"} | mark,
        x=number("x", title=x_title, **x),
        y=number("y", title=y_title, **y),
        color=colour(list(series)),
        order=number("order"),
        tooltip=NAME,
    )


def roc_lines(series: Lines) -> Spec:
    """Hit rate against false-alarm rate, with the diagonal that guessing earns."""
    curves = lines(series, "False-alarm rate", "Hit rate", x=RATE, y=RATE)
    return {"layer": [guide((0, 0), (1, 1)), curves]}


def roc(curves: Mapping[str, Curve]) -> Spec:
    return roc_lines({name: curve.thinned().roc() for name, curve in curves.items()})


def estimates(
    found: Mapping[str, tuple[float, Sequence[float] | None]], title: str, **x: Any
) -> Spec:
    """A dot for each name's estimate, on the line of its interval. `x` holds `scale` or `axis`."""
    rows = [
        {"name": name, "value": value, "low": min(ends or [value]), "high": max(ends or [value])}
        for name, (value, ends) in found.items()
    ]
    y = NAME | {"sort": None, "title": None}
    whiskers = marks(
        rows,
        {"type": "rule", "strokeWidth": 2, "color": COLOURS[0]},
        x=number("low", title=title, scale={"zero": False}) | x,
        x2={"field": "high"},
        y=y,
    )
    dot = {"type": "circle", "size": 90, "opacity": 1}
    dots = marks(rows, dot, x=number("value"), y=y, tooltip=number("value", format=".3f"))
    return {"layer": [whiskers, dots], "height": 30 * len(rows)}
