import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from drawn import valid_charts

from seatswap import api
from seatswap.core.pseudonyms import Pseudonyms
from seatswap.core.settings import home
from seatswap.report import page

MARKUP = "</script><img src=x onerror=document.title='ran'> a.b[0] | \"x\""


def study(yes_no, **options):
    random = np.random.default_rng(0)
    risk, ids = random.normal(size=40), [f"person{i}" for i in range(40)]
    grid = risk[:, None] + random.normal(size=(40, 3))
    panel = pl.DataFrame(grid > 0 if yes_no else grid, ["Ada", "Grace", "Edsger"], orient="row")
    scores = pl.DataFrame({"case": ids, MARKUP: risk, "noise": random.random(40)})
    panel = panel.with_columns(case=pl.Series(ids))[1:]
    return api.evaluate(scores, panel=panel, skip_incomplete=True, **options), panel


@pytest.mark.parametrize(("yes_no", "charts"), [(True, 6), (False, 3)])
def test_charts_fit_the_vega_lite_schema(yes_no, charts):
    result, panel = study(yes_no, out="evaluate")
    assert valid_charts(result.report) == charts
    assert valid_charts(api.panel(panel, out="panel").report) == 2


def test_the_finding_and_its_chart_come_before_any_table():
    text = study(True, out="out")[0].report.read_text()
    marks = ['class="headline"', "AUC with its interval", "<h2>Notes", "<table"]
    assert sorted(marks, key=text.index) == marks


def test_the_risk_page_has_valid_charts_and_escapes_names():
    seen = pl.DataFrame({"person": [MARKUP, "b"], "indicator": "demoted", "time": "2026-01-05"})
    report = api.risk_score(seen, report="risk.html", names=True).report
    assert valid_charts(report) == 4
    assert "&lt;img src=x" in report.read_text()
    assert "<img src=x" not in report.read_text()


def test_no_file_names_a_person_unless_asked():
    _, panel = study(True, out="hidden/evaluate")
    api.panel(panel, out="hidden/panel")
    study(True, out="shown", names=True)
    hidden = "".join(file.read_text() for file in Path("hidden").glob("*/*"))
    assert not [name for name in ("Grace", "Edsger", "person0", "person7") if name in hidden]
    assert Pseudonyms.load()("Grace") in hidden
    shown = Path("shown/report.md").read_text()
    assert "Grace" in shown
    assert "person0" in shown
    assert "<img" not in shown


def test_the_chart_script_is_kept_for_the_next_run():
    script = page.chart_script.__wrapped__()
    (kept,) = home().glob("charts-*.js")
    assert kept.read_text() == script
    kept.write_text("from the file")
    assert page.chart_script.__wrapped__() == "from the file"


def test_pages_draw_offline_and_text_stays_text(lacking):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        lacking("chromium is not installed")
    reports = [study(True, out="a")[0].report, study(False, out="b")[0].report]
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        faults = []
        tab.on("pageerror", lambda error: faults.append(error))
        tab.on("request", lambda it: it.url.startswith("file:") or faults.append(it.url))
        for report in reports:
            tab.goto(report.resolve().as_uri())
            tab.locator(".chart").evaluate_all("async all => { for (c of all) await c.view }")
            assert tab.locator(".chart svg").count() == tab.locator(".chart").count() >= 3
            assert MARKUP in tab.inner_text(".headline")
            assert tab.locator("img").count() == 0
    assert not faults


def test_a_reused_folder_holds_only_the_new_report():
    _, panel = study(True, out="out", names=True)
    api.evaluate(pl.DataFrame({"truth": [0, 1] * 5, "tool": range(10)}), out="out")
    assert {file.name for file in Path("out").glob("*.csv")} == {"models.csv", "comparisons.csv"}
    api.panel(panel, out="out")
    Path("out/models.csv").write_text("the user's own")
    api.panel(panel, out="out")
    assert {file.stem for file in Path("out").glob("*.csv")} == {"consensus", "raters", "models"}
