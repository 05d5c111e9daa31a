"""Synthetic organisations, written to a folder."""

from dataclasses import dataclass
from pathlib import Path

from seatswap.core.errors import InputError
from seatswap.core.files import AnyPath, atomic_file
from seatswap.core.settings import SEED
from seatswap.simulate.activity import EVENTS_PER_DAY
from seatswap.simulate.organisation import organisation


@dataclass(frozen=True)
class Simulation:
    users: int
    days: int
    events: int
    observations: int
    stories: dict[str, int]
    activity: Path  # every event, as one table
    logs: list[Path]  # the same events, by kind
    people: Path
    indicators: Path
    key: Path


def simulate(
    out: AnyPath,
    *,
    users: int = 100,
    days: int = 90,
    events_per_day: float = EVENTS_PER_DAY,
    drift: float = 1.0,
    seed: int = SEED,
) -> Simulation:
    """Write a synthetic organisation: its logs, HR indicators, planted stories and their key."""
    made = organisation(users, days, events_per_day=events_per_day, drift=drift, seed=seed)
    logs = {f"logs/{name}": events for name, events in made.logs().items()}
    frames = {
        "key": made.key,  # first, as it marks the folder as a simulation's
        "activity": made.events,
        "people": made.people,
        "indicators": made.indicators,
    }
    paths = {name: Path(out) / f"{name}.csv" for name in frames | logs}
    _keep_other_files(paths, made.key.columns)
    for name, frame in (frames | logs).items():
        with atomic_file(paths[name]) as draft:
            frame.write_csv(draft, datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ")
    return Simulation(
        users=users,
        days=days,
        events=len(made.events),
        observations=len(made.indicators),
        stories=dict(made.key["story"].drop_nulls().value_counts().sort("story").rows()),
        logs=[paths[name] for name in logs],
        **{name: paths[name] for name in frames},
    )


def _keep_other_files(paths: dict[str, Path], key_columns: list[str]) -> None:
    """A real export may well be called activity.csv. Only an earlier simulation is replaced."""
    key, header = paths["key"], ",".join(key_columns).encode()
    if key.is_file() and key.read_bytes().startswith(header):
        return
    for path in paths.values():
        if path.exists():
            raise InputError(
                f"{path} is not a simulation's, and would be lost. Choose another --out."
            )
