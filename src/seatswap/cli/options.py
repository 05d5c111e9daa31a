"""Options that most commands share."""

from pathlib import Path
from typing import Annotated

import typer

from seatswap.core.errors import InputError

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document and nothing else.")]
Seed = Annotated[int, typer.Option(min=0, metavar="N", help="Seed of everything random.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Folder for the report. [default: seatswap-COMMAND]"),
]
Names = Annotated[bool, typer.Option("--names", help="Show real names instead of pseudonyms.")]


def report_folder(out: Path | None, as_json: bool, command: str) -> Path | None:
    """Where the report goes: without --out, --json writes none."""
    folder = out or (None if as_json else Path(f"seatswap-{command}"))
    if folder and folder.exists() and not folder.is_dir():  # better now than after the work
        raise InputError(f"{folder} is a file. Give --out a folder.")
    return folder
