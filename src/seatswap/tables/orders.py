"""Day or month first. Apart from `times`, so that options can be checked without loading Polars."""

ORDERS = ("dmy", "mdy")
