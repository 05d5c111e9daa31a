"""The risk models. Each is a module here with a `MODEL`; see `interface.RiskModel`."""

from importlib import import_module
from typing import TYPE_CHECKING

from seatswap.core.errors import unknown

if TYPE_CHECKING:
    from seatswap.risk.models.interface import RiskModel

MODELS = ("counting", "sum", "network", "hierarchy")


def model_named(name: str) -> "RiskModel":
    if name not in MODELS:
        raise unknown("risk model", name, MODELS)
    model: RiskModel = import_module(f"{__name__}.{name}").MODEL
    return model
