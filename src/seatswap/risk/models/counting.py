"""Counting: the number of indicators, less the number of mitigating factors."""

import numpy as np

from seatswap.risk.models.interface import Parameters, RiskModel, Scorer
from seatswap.risk.models.sum import adding


def scorer(parameters: Parameters) -> Scorer:
    points = parameters.settings["counting_points"] * parameters.sign
    return adding(np.sign(parameters.weights), points)


MODEL = RiskModel("counting", "Counting", scorer, ("counting_points",), weighted=False)
