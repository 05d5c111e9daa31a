import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seatswap.cli.app import app
from seatswap.cli.options import Json
from seatswap.cli.output import show
from seatswap.cli.storing import StoreOption

if TYPE_CHECKING:
    from seatswap.desk.server import Serving


@app.command()
def serve(
    store: StoreOption = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8000,
    url: Annotated[
        str | None, typer.Option(help="The https:// address at which other machines reach it.")
    ] = None,
    cert: Annotated[Path | None, typer.Option(metavar="FILE", help="TLS certificate.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="FILE", help="Its private key.")] = None,
    as_json: Json = False,
) -> None:
    """Open the analysts' desk, a web app.

    The first run prints a link at which you choose the admin's password.

    Example: seatswap serve --store desk.db
    """
    from seatswap.desk import server

    def ready(serving: "Serving") -> None:
        show(serving, as_json, summary)
        sys.stdout.flush()

    server.serve(store, host=host, port=port, url=url, cert=cert, key=key, ready=ready)


def summary(serving: "Serving") -> Iterator[str]:
    yield f"The desk for {serving.store} is at {serving.url}. Ctrl-C stops it."
    if not serving.watches:
        yield "No `seatswap watch` has used this store yet. If you expected alerts, check --store."
    if serving.welcome:
        yield "There is no admin yet. Open this link, which works once, and choose a password:"
        yield f"  {serving.welcome}"
