"""Numbers and phrases as people read them, the same in sentences, tables and tiles."""

from collections.abc import Iterable, Mapping, Sequence

UNDEFINED = "n/a"


def figure(value: object, digits: int = 3) -> str:
    """A table cell: floats to fixed decimals, counts with separators, text as it is."""
    if value is None or value != value:
        return UNDEFINED
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:z,.{digits}f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def percent(share: float | None, digits: int = 1) -> str:
    return UNDEFINED if share is None else f"{share:z.{digits}%}"


def span(interval: Sequence[float] | None, digits: int = 3) -> str:
    return " to ".join(figure(end, digits) for end in interval) if interval else UNDEFINED


def bounded(value: float | None, interval: Sequence[float] | None, digits: int = 3) -> str:
    """Such as `0.824 (0.749 to 0.899)`."""
    shown = figure(value, digits)
    return f"{shown} ({span(interval, digits)})" if interval and value is not None else shown


def exact(value: float | None) -> str:
    """A threshold in full: rounding one can change which cases it flags."""
    return "none" if value is None else repr(float(value)).removesuffix(".0")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def why_undefined(undefined: Mapping[str, str], whose: str = "") -> list[str]:
    return [
        f"Undefined{whose}: {', '.join(k for k, v in undefined.items() if v == why)}, as {why}."
        for why in dict.fromkeys(undefined.values())
    ]


def left_out(fields: Mapping[str, str]) -> list[str]:
    return [f"Left out {name}: {why}." for name, why in fields.items()]


def field_notes(fields: Iterable[str], reasons: Mapping[str, str]) -> list[str]:
    """The fields that were used, and why the others were not."""
    return [f"Fields: {', '.join(fields)}.", *left_out(reasons)]
