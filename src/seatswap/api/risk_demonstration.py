"""The whole insider-risk study, on a simulated organisation and simulated raters."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from seatswap import tables
from seatswap.api.risk import RiskScores, risk_score
from seatswap.api.risk_studies import RiskComparison, RiskFit, risk_cases, risk_compare, risk_fit
from seatswap.api.simulation import Simulation
from seatswap.core.files import AnyPath
from seatswap.core.settings import SEED
from seatswap.risk.catalogue import files
from seatswap.simulate.study import fill_sheets


@dataclass(frozen=True)
class RiskDemo:
    study: Path
    comparison: RiskComparison
    fit: RiskFit
    scores: RiskScores


def risk_demo(
    out: AnyPath,
    *,
    organisation: Simulation,
    detector_scores: "tables.TableLike | None" = None,
    seed: int = SEED,
) -> RiskDemo:
    """Compose cases, have them rated, compare the models, fit one, and score an organisation."""
    folder, study = Path(out), Path(out) / "study"
    shutil.rmtree(study / "sheets", ignore_errors=True)  # an earlier demo's simulated answers
    risk_cases(study, overwrite=True, seed=seed)
    fill_sheets(study, "pattern", seed)
    comparison = risk_compare(study, seed=seed, out=folder / "comparison")
    fit = risk_fit(study, seed=seed)
    origin = f"The raters are simulated. {fit.catalogue.provenance}"
    fitted = fit.catalogue.model_copy(update={"provenance": origin})
    scores = risk_score(
        organisation.indicators,
        catalogue=files.save(fitted, folder / "fitted.yaml"),
        logs=organisation.activity,
        detector_scores=detector_scores,
        out=folder / "scores.csv",
        report=folder / "scores.html",
    )
    return RiskDemo(study, comparison, fit, scores)
