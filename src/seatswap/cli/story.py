"""A short report on the terminal."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from seatswap.cli.output import columns

if TYPE_CHECKING:
    from seatswap.report.story import Story


def lines(story: "Story", report: Path | None) -> Iterator[str]:
    yield from story.findings
    yield ""
    yield from columns(story.table.header, story.table.rows)
    yield story.table.caption
    yield ""
    yield from story.notes
    if report:
        yield f"Report: {report}"
