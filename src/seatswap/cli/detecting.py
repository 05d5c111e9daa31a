"""Options of the commands that learn baselines."""

from typing import Annotated

import typer

from seatswap.core.errors import InputError

Window = Annotated[
    str | None, typer.Option(metavar="day|gap:30m|N|event", help="What is scored. [default: day]")
]
Split = Annotated[
    str | None,
    typer.Option(
        metavar="T[,T2]",
        help="Learn before T, score up to T2, seal the rest. Dates or shares. [default: 60%,80%]",
    ),
]
MinHistory = Annotated[
    int, typer.Option(min=1, metavar="N", help="Windows before the split to enrol a user.")
]
Detectors = Annotated[
    list[str] | None,
    typer.Option(
        "--detector",
        metavar="NAME",
        help="default, freeman, novelty, random, naive-bayes, uniqueness, markov, manhattan, "
        "scaled-manhattan, euclidean, iforest, lof, ocsvm, knn, or module:Class; settings as "
        "'knn(n_neighbors=3)'. Repeat for several.",
    ),
]
AlertsPerDay = Annotated[
    float | None, typer.Option(metavar="N", help="The alert budget. [default: 1% false alarms]")
]
Peers = Annotated[
    str | None, typer.Option(metavar="COL", help="The log's or directory's column of teams.")
]
Spark = Annotated[
    str | None,
    typer.Option(metavar="MASTER", help="Run on Spark: a master's URL, or submit."),
]
Kinds = Annotated[
    list[str] | None,
    typer.Option(
        "--kind", metavar="COL=KIND", help="Take a field as categorical, numeric or time."
    ),
]


def kinds_of(options: list[str] | None) -> dict[str, str]:
    for option in options or ():
        if "=" not in option:
            raise InputError(f"Cannot read --kind {option!r}. Write it as port=categorical.")
    return dict(option.rsplit("=", 1) for option in options or ())
