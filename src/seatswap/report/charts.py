"""Altair charts, for the reports that go on to layer or alter them."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import NormalDist
from typing import Any

import altair as alt
import numpy as np
from altair.utils import schemapi
from numpy.typing import ArrayLike

from seatswap.measures.curve import Curve
from seatswap.report import specs
from seatswap.report.specs import COLOURS as COLOURS
from seatswap.report.specs import UNIT as UNIT
from seatswap.report.specs import specification as specification

# Validating every part against the schema takes longer than the study; the tests do it instead.
schemapi.disable_debug_mode()

Chart = Any


def _chart(spec: specs.Spec) -> Chart:
    parts = dict(spec)
    if "layer" in parts:
        return alt.LayerChart(layer=[*map(_chart, parts.pop("layer"))], **parts)
    return alt.Chart(encoding=alt.FacetedEncoding(**parts.pop("encoding")), **parts)


def from_rows(rows: Iterable[Mapping[str, Any]]) -> Chart:
    """A chart over these rows. Keep users' text in the values: keys are parsed as field paths."""
    return alt.Chart({"values": list(rows)})


def guide(start: tuple[float, float], end: tuple[float, float]) -> Chart:
    return _chart(specs.guide(start, end))


def roc(curves: Mapping[str, Curve]) -> Chart:
    return _chart(specs.roc(curves))


def estimates(found: Mapping[str, tuple[float, Sequence[float] | None]], title: str) -> Chart:
    return _chart(specs.estimates(found, title))


def precision_recall(curves: Mapping[str, Curve]) -> Chart:
    """Precision against recall, in the steps whose area is the average precision."""
    series = {}
    for name, curve in curves.items():
        kept = curve.thinned()
        precision = kept.hits / np.maximum(kept.hits + kept.false_alarms, 1)
        series[name] = kept.roc()[1], np.append(precision[0], precision)
    share = curve.positives / (curve.positives + curve.negatives)
    unit = {"scale": UNIT}
    steps = specs.lines(series, "Recall", "Precision", x=unit, y=unit, interpolate="step-before")
    return guide((0, share), (1, share)) + _chart(steps)


def det(curves: Mapping[str, Curve]) -> Chart:
    """Misses against false alarms on normal-deviate axes, which spread out the small rates."""
    ndtri = np.vectorize(NormalDist().inv_cdf)
    least = min(0.01, 0.5 / max(max(c.positives, c.negatives) for c in curves.values()))
    series = {}
    for name, curve in curves.items():
        false_alarm, hit = curve.thinned().roc()
        series[name] = tuple(ndtri(np.clip([false_alarm, 1 - hit], least, 1 - least)))
    marks = [rate for rate in (1e-6, 1e-4, 0.001, 0.01, 0.05, 0.2, 0.5, 0.8) if rate >= least]
    deviates = {
        "scale": {"domain": ndtri([least, 0.9]).tolist(), "nice": False},
        "axis": {
            "values": ndtri(marks).tolist(),
            "labelExpr": "format(cumulativeNormal(datum.value), '.1~p')",
        },
    }
    titles = "False-alarm rate", "Miss rate"
    return _chart(specs.lines(series, *titles, x=deviates, y=deviates, clip=True))


def bars(values: Mapping[str, float], title: str) -> Chart:
    """A horizontal bar for each name, in the order given."""
    return (
        from_rows({"name": name, "value": value} for name, value in values.items())
        .mark_bar(cornerRadiusEnd=3)
        .encode(
            x=alt.X("value:Q", title=title),
            y=alt.Y("name:N", sort=None, title=None),
            tooltip=["name:N", alt.Tooltip("value:Q", format=".3~f")],
        )
        .properties(height=24 * len(values))
    )


def scatter(xs: ArrayLike, ys: ArrayLike, x_title: str, y_title: str, most: int = 1000) -> Chart:
    """A dot for each finite point, or for an even sample of them."""
    points = np.column_stack([xs, ys])
    points = points[np.isfinite(points).all(axis=1)]
    points = points[np.linspace(0, len(points) - 1, min(most, len(points))).astype(int)]
    return (
        from_rows({"x": x, "y": y} for x, y in points.tolist())
        .mark_circle(size=40, opacity=0.45)
        .encode(
            x=alt.X("x:Q", title=x_title, scale={"zero": False}),
            y=alt.Y("y:Q", title=y_title, scale={"zero": False}),
        )
    )
