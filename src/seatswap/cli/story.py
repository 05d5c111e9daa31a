"""A report on the terminal."""

from collections.abc import Iterator
from pathlib import Path

from seatswap.cli.output import columns
from seatswap.report.story import Story


def lines(story: Story, report: Path | None = None) -> Iterator[str]:
    if story.subtitle:
        yield from (story.subtitle, "")
    yield from story.findings
    for section in story.sections:
        for table in section.tables if section.brief else ():
            yield from ("", *filter(None, [section.title]), *columns(table.header, table.rows))
            if table.caption and not section.title:  # nothing else would say what it holds
                yield table.caption
    if story.notes or report:
        yield from ("", *story.notes)
    if report:
        yield f"Report: {report}"
