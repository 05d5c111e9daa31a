from pathlib import Path

from seatswap import api


def test_simulate_replaces_only_its_own_files(cli):
    Path("activity.csv").write_text("a real export")
    assert "would be lost" in cli("simulate", "--out", ".", "--users", 3).err
    assert [path.read_text() for path in Path().iterdir()] == ["a real export"]
    for users in (3, 4):
        assert cli("simulate", "--out", "org", "--users", users, "--json").json["users"] == users


def test_the_demo_runs_again_into_its_folder():
    first, second = (api.demo("demo", users=12, days=45, seed=seed) for seed in (0, 1))
    assert first.cross.operating_point != second.cross.operating_point
    assert all(path.is_file() for path in [*second.reports.values(), second.store])
