"""`bench`."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from seatswap import api
from seatswap.cli import detecting
from seatswap.cli.app import app
from seatswap.cli.options import Json, Seed
from seatswap.cli.output import columns, show
from seatswap.core.settings import SEED

if TYPE_CHECKING:
    from seatswap.trials.published import Benchmark


@app.command()
def bench(
    name: Annotated[str, typer.Argument(metavar="NAME", help="sea, keystroke or cert.")],
    path: Annotated[Path, typer.Argument(metavar="PATH", help="Your copy of the data set.")],
    detectors: detecting.Detectors = None,
    update: Annotated[bool, typer.Option("--update", help="Let baselines keep learning.")] = False,
    seed: Seed = SEED,
    as_json: Json = False,
) -> None:
    """Run a published benchmark by its own protocol.

    Example: seatswap bench sea masquerade-data --update
    """
    result = api.bench(name, path, detectors=detectors or (), update=update, seed=seed)
    show(result, as_json, _summary)


def _summary(result: "Benchmark") -> Iterator[str]:
    from seatswap.report.wording import percent

    yield (
        f"{result.benchmark}: {result.users:,} users and {result.windows:,} scored windows, "
        f"{'with' if result.update else 'without'} updating."
    )
    rows = [(it.name, it.auc, percent(it.hit_at_1pct), it.mean_user_eer) for it in result.detectors]
    yield from columns(["detector", "pooled AUC", "hits at 1%", "mean user EER"], rows)
