"""The charts of a written report."""

import json
import re

import altair as alt


def valid_charts(report):
    """Hold each chart of the page to the Vega-Lite schema, and count them."""
    found = re.findall(r'<script type="application/json">(.*?)</script>', report.read_text())
    for spec in map(json.loads, found):
        alt.Root.validate(spec)
    return len(found)
