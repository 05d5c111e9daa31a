"""Published values, through the real commands."""

import polars as pl
import pytest

from seatswap import api


def exactly(value):
    return pytest.approx(value, abs=1e-9)


def test_asah(cli, public_data):
    file = public_data / "oracles" / "asah.csv"
    result = cli("evaluate", file, "--truth", "outcome", "--positive", "Poor", "--json").json
    models, pair = result["models"], result["comparisons"][0]
    assert [m["name"] for m in models] == ["wfns", "s100b", "ndka"]
    assert [m["auc"] for m in models] == exactly([0.8236788618, 0.7313685637, 0.6119579946])
    variances = [m["auc_variance"] for m in models]
    assert variances == exactly([0.0014699147, 0.0026686825, 0.0031908105])
    assert models[2]["auc_interval"] == exactly([0.5012449993, 0.7226709899])
    assert (pair["a"], pair["b"]) == ("wfns", "s100b")
    assert (pair["z"], pair["p"]) == exactly((2.2089835914, 0.0271757822))


def test_carcinoma(cli, public_data):
    result = cli("panel", public_data / "oracles/carcinoma.csv", "--level=nominal", "--json").json
    assert result["fleiss_kappa"] == exactly(0.5117167861)
    assert result["krippendorff_alpha"] == exactly(0.5123079280)
    assert result["pairs"][0]["cohen_kappa"] == exactly(0.6644717151)
    assert result["dawid_skene"]["log_likelihood"] == pytest.approx(-317.2568, abs=5e-5)


@pytest.mark.parametrize(
    ("file", "level", "key", "value"),
    [
        ("diagnoses", "nominal", "fleiss_kappa", 0.4302445201),
        ("krippendorff", "nominal", "krippendorff_alpha", 0.7434210526),
        ("krippendorff", "ordinal", "krippendorff_alpha", 0.8153875038),
        ("krippendorff", "interval", "krippendorff_alpha", 0.8491071429),
        ("krippendorff", "ratio", "krippendorff_alpha", 0.7974027747),
        ("anxiety", "ordinal", "kendall_w", 0.5396568760),
    ],
)
def test_agreement(cli, public_data, file, level, key, value):
    result = cli("panel", public_data / f"oracles/{file}.csv", "--level", level, "--json").json
    assert result[key] == exactly(value)


@pytest.mark.parametrize(
    ("tp", "fp", "published"),
    [
        (20, 12, (0.625, 0.833, 0.158, 0.714)),  # Counting
        (18, 2, (0.900, 0.750, 0.026, 0.818)),  # Sum-of-Risk
        (24, 1, (0.960, 1.000, 0.013, 0.980)),  # Cogynt; the study misprints its F1 as 0.94
    ],
)
def test_greitzers_hundred_cases(tp, fp, published):
    flagged = [1] * tp + [0] * (24 - tp) + [1] * fp + [0] * (76 - fp)
    cases = pl.DataFrame({"truth": ["yes"] * 24 + ["no"] * 76, "model": flagged})
    best = api.evaluate(cases).models[0].best_f1
    assert (best.tp, best.fp, best.fn, best.tn) == (tp, fp, 24 - tp, 76 - fp)
    rates = best.precision, best.recall, best.false_alarm_rate, best.f1
    assert rates == pytest.approx(published, abs=5e-4)
