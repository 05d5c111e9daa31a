"""The parts of a report as plain data, which both the terminal and the page can show."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from seatswap.core.files import AnyPath, write_text
from seatswap.core.results import to_json

Result = TypeVar("Result", bound=Any)  # a dataclass with the field `report`


class Table(NamedTuple):
    """The first `text` columns are words, and the rest are figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    caption: str = ""
    text: int = 1


class Plot(NamedTuple):
    chart: dict[str, Any]
    title: str
    caption: str = ""


@dataclass(frozen=True)
class Story:
    """A short report. The first finding is the headline; plots and `more` are for the page."""

    title: str
    findings: list[str]
    table: Table
    notes: list[str]
    plots: list[Plot]
    more: dict[str, Table] = field(default_factory=dict)
    tone: str = ""

    def write(self, result: Result, folder: AnyPath) -> Result:
        """Write the page and the figures that it tells of, and return the result with its path."""
        result = replace(result, report=Path(folder) / "report.html")
        write(result, Path(folder), "story.html", self.title, story=self)
        return result


def write(result: Any, folder: Path, template: str, title: str, **context: Any) -> None:
    """Every report comes with its figures, so that a folder never mixes two runs."""
    from seatswap.report import page

    write_text(folder / "result.json", to_json(result))
    page.write(folder / "report.html", template, title, result=result, **context)
