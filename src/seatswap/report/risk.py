"""The page of insider-risk scores, and an expert's booklet of cases."""

from pathlib import Path
from typing import Any

import polars as pl

from seatswap.core.files import AnyPath
from seatswap.report import charts, page
from seatswap.report.story import Plot, Section, Story, Table, Tile, tabled
from seatswap.report.wording import figure, percent
from seatswap.risk.models import MODELS, model_named

MOST_CHARTED = 25
SCORE = {"domain": [0, 100]}


def write_scores(result: Any, path: AnyPath) -> Path:
    """`result` is what `api.risk_score` returns."""
    scores = result.scores.filter(as_of=result.as_of)["score"]
    bands = {least: int((scores >= least).sum()) for least in (25, 50, 75)}
    findings = [
        f"{bands[50]:,} of {result.people:,} people score 50 or more.",
        "A score puts records in order for a person to review. It is not a finding, nor the "
        "chance that someone has done or will do harm.",
        result.provenance,
    ]
    tiles = [Tile("Observations", result.observations, f"{result.from_rules:,} came from rules")]
    tiles += [Tile(f"Scoring {least} or more", count, "people") for least, count in bands.items()]
    by_model = tabled(
        "Scores by model",
        ["Person", *(model_named(name).title for name in MODELS)],
        [[it.person, *(figure(score, 0) for score in it.models.values())] for it in result.top],
        "Each model has its own scale: compare people within a column.",
    )
    sections = [by_model, *(_person(it, place) for place, it in enumerate(result.top))]
    subtitle = f"As of {result.as_of} · {model_named(result.model).title} · {result.catalogue}"
    story = Story("Insider-risk scores", findings, sections, result.notes, subtitle, tiles)
    return story.render(path)


def _person(person: Any, place: int) -> Section:
    rows = [
        (
            *(it.text, it.kind, "" if it.days_ago is None else it.days_ago),
            *("" if it.strength is None else percent(it.strength, 0), f"{it.points:+.1f}"),
        )
        for it in person.reasons
    ]
    caption = "" if place else "Strength is confidence times decay. The points add up to the score."
    reasons = Table(["Reason", "Kind", "Days ago", "Strength", "Points"], rows, caption, text=2)
    title = f"{person.person}: {figure(person.score, 0)}"
    return Section(title, [[reasons], _plots(person) if place < MOST_CHARTED else []])


def _plots(person: Any) -> list[Plot]:
    days = {"type": "temporal", "scale": {"type": "utc"}, "axis": {"format": "%d %b"}}
    timeline = charts.marks(
        ({"day": str(day), "score": round(score, 1)} for day, score in person.timeline.items()),
        {"type": "line", "point": True},
        x={"field": "day", "title": None} | days,
        y=charts.number("score", title="Score", scale=SCORE),
        tooltip=charts.number("score"),
    )
    behaviours = {name.replace("_", " "): score for name, score in person.behaviours.items()}
    return [
        Plot(timeline | {"height": 150}, "The last 13 weeks"),
        Plot(charts.bars(behaviours, "Score", scale=SCORE), "By behaviour of concern"),
    ]


def write_booklet(
    path: AnyPath, expert: str, ask: str, single: pl.DataFrame, ranking: pl.DataFrame
) -> Path:
    """The vignettes of an expert's two sheets, in the same order, for reading or printing."""
    sets = [group.rows(named=True) for group in ranking.partition_by("set")]
    context = {"expert": expert, "ask": ask, "single": single.rows(named=True), "sets": sets}
    # No charts, and so no script: booklets travel by mail.
    return page.write(path, "booklet.html", "Cases to judge", chart_script=str, **context)
