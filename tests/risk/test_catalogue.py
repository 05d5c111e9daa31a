from pathlib import Path

import pytest

from seatswap import api
from seatswap.core.errors import InputError
from seatswap.risk.catalogue import files


def test_the_starter(starter):
    assert len(starter.indicators) >= 100
    assert len({indicator.class_ for indicator in starter.indicators}) == 9
    assert {indicator.decay for indicator in starter.indicators} == {0, 0.004, 0.012}
    assert "model-labelled" in starter.provenance
    guarded = {"foreign_ties", "criminal", "ideology", "psychosocial"}
    for indicator, counts in zip(starter.indicators, starter.allowed(()), strict=True):
        assert counts == (indicator.class_ not in guarded)


@pytest.mark.parametrize("suffix", ["yaml", "csv", "xlsx"])
def test_a_catalogue_comes_back_as_it_was_written(starter, small, suffix):
    odd = files.load(small).model_copy(update={"name": "=no: 'é', #1\nx", "fitted_on": "00123456"})
    for catalogue in (starter, odd):
        assert files.load(files.save(catalogue, f"catalogue.{suffix}")) == catalogue


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("theft: 0.3", "theft: 3", "line 19: theft is '3'"),
        ("theft: 0.3", "theft: nan", "line 19: theft is 'nan'"),
        ("theft: 0.3", "thefts: 0.3", "line 19: There is no behaviour 'thefts'. Did you mean"),
        ("decay: 0.012", "decay: fast", "line 17: decay is 'fast'"),
        ("decay: 0.012", "decai: 0.012", "line 17: There is no key 'decai'. Did you mean 'decay'"),
        ("role: mitigating", "role: helpful", "line 11: role is 'helpful'"),
        ("copy: {", "Download: {", "line 20: This key is repeated"),
        ("upload: {", "copy: {", "line 24: The name 'copy' is already in use"),
        ("{weights: {theft: 0.6}}", "{text: x}", "line 24: Add 'weights'"),
        ("{weights: {theft: 0.6}}", "0.6", "line 24: Put names and their values under 'upload'"),
        ("collection, transfer]", "colection, transfer]", "line 26: .*Did you mean 'collection'"),
        ("collection, transfer]", "cyber, transfer]", "line 26: An indicator belongs to two"),
        ("leak: 0.1", "leak: 0", "line 2: leak is '0'"),
        ("  cyber:", "\tcyber:", "line 15: This is not valid YAML"),
        ("patterns:", "a: &a [x]\nb: *a\npatterns:", "line 26: Aliases"),
        ("patterns:", f"a: {'[' * 20}{']' * 20}\npatterns:", "line 25: Aliases, and nesting"),
        ("patterns:", "version: 2\npatterns:", "Upgrade"),
        ("patterns:", "rules: [{indicator: uplod, score: 9}]\npatterns:", "line 25: .*'upload'"),
        ("patterns:", "rules: [{indicator: upload}]\npatterns:", "line 25: Give a rule either"),
    ],
)
def test_errors_name_the_line(small, old, new, message):
    small.write_text(small.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"small.yaml.*{message}"):
        files.load(small)


def test_an_in_house_list_is_imported(cli):
    Path("list.csv").write_text(
        "Class;Sub-class;PRI;Risk score;Role\n"
        "Cyber;Transfer;Sends files home;62,5;Technical precursor\n"
        "Psychosocial;Mental health;Low mood;20;Personal predisposition\n"
        "Cyber;Transfer;Uses USB sticks;40;\n"
    )
    assert "list.csv, line 2" in cli("risk", "catalogue", "list.csv").err
    found = cli("risk", "catalogue", "list.csv", "--scale", 100, "--out", "own.yaml", "--json").json
    assert found["sensitive"] == {"health": 1}
    assert [(i.id, i.label, i.role, i.severity) for i in files.load("own.yaml").indicators] == [
        ("sends_files_home", "Sends files home", "technical", 0.625),
        ("uses_usb_sticks", "Uses USB sticks", "behavioural", 0.4),
        ("low_mood", "Low mood", "predisposition", 0.2),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("class,id,fraud,sabotge\nc,a,0.1,0.9\n", "'sabotge' belong to no behaviour"),
        ("class,id,weight\nc,a,0.1\nc,b,\n", "line 3 has no weight"),
    ],
)
def test_weights_are_never_lost_in_silence(text, message):
    Path("list.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        files.load("list.csv")


@pytest.mark.parametrize("name", ["ours.yaml", "ours.xlsx"])
def test_exporting_the_starter_again_keeps_edits(small, name):
    for source in (None, None, small):
        api.risk_catalogue(source, out=name)
    with pytest.raises(InputError, match="edits would be lost"):
        api.risk_catalogue(out=name)
