"""Measuring a live detector by the analysts' verdicts."""

from dataclasses import dataclass
from pathlib import Path

from seatswap.core.files import AnyPath
from seatswap.store import audit, indicators
from seatswap.store import feedback as figures
from seatswap.store.database import Store
from seatswap.tables import write_table


@dataclass(frozen=True)
class Feedback:
    watches: list[figures.Review]
    files: list[Path]


def feedback(
    *, store: AnyPath | None = None, out: AnyPath | None = None, names: bool = False
) -> Feedback:
    """What the verdicts say about each watch's detector.

    The folder `out` gets them as truth for `evaluate` and `risk fit`.
    """
    written: list[Path] = []
    with Store(store, create=False) as opened:
        if out and names:
            with opened.writing() as db:
                audit.record(db, audit.local_actor(), "reveal", "exported the verdicts with names")
        with opened.reading() as db:
            if out:
                observed, judged = indicators.judged_cases(db)
                tables = {"verdicts": figures.truth(db, names)}
                tables |= {"observations": observed, "judgments": judged}
                written = [write_table(t, Path(out) / f"{name}.csv") for name, t in tables.items()]
            return Feedback(figures.reviews(db), written)
