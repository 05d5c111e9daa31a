"""The `seatswap` command."""

import importlib
import io
import pkgutil
import sys

from seatswap.cli import commands
from seatswap.cli.app import app
from seatswap.cli.output import printable
from seatswap.core import process
from seatswap.core.errors import InputError

for module in pkgutil.iter_modules(commands.__path__):
    importlib.import_module(f"{commands.__name__}.{module.name}")


def main(arguments: list[str] | None = None) -> None:
    process.tune()
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name must print under any locale
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, prog_name="seatswap")
    except (InputError, OSError) as error:
        print("Error:", *map(printable, _told(error).split("\n")), file=sys.stderr)
        sys.exit(2)


def _told(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}. Check the path and its permissions."
    return str(error)
