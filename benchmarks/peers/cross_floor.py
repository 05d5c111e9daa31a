"""The least that cross-scoring must do: `cross_floor.py LOG SPLIT` reads, groups and multiplies."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
from scipy import sparse

path, split = sys.argv[1:]
time, texts = pl.col("time"), ["user", "action", "resource", "device", "ip"]
codes = {name: pl.col(name).cast(pl.Categorical(pl.Categories(name))) for name in texts}
# Training days all count as day 0: a baseline.
day = pl.when(time >= split).then(time.str.slice(5, 5).str.replace("-", "").cast(pl.UInt32))
log = (
    pl.scan_csv(path)
    .select(
        **{name: code.to_physical() for name, code in codes.items()},
        day=day.fill_null(0),
        hour=time.str.slice(11, 2).cast(pl.UInt32),
        bytes=(4 * pl.col("bytes").log1p()).cast(pl.UInt32),
    )
    .collect(engine="streaming")
)
users = log["user"].max() + 1
row = log.drop_in_place("day").cast(pl.Int64) * users + log.drop_in_place("user")


def grouped(tokens):
    cells = (row * 2**32 + tokens.fill_null(0)).sort().rle().struct.unnest()
    rows, columns = np.divmod(cells["value"].to_numpy(), 2**32)
    return sparse.csr_array((cells["len"].cast(float), (rows, columns)))


counts = sparse.hstack([grouped(tokens) for tokens in log], format="csr")
baselines, later = counts[:users], counts[users:]
windows = later[np.diff(later.indptr) > 0].tocsc()


def strip(at):
    rows = baselines[at : at + 32]
    used = np.unique(rows.indices)
    return (windows[:, used] @ rows[:, used].toarray().T).size


with ThreadPoolExecutor(2) as pool:
    print(sum(pool.map(strip, range(0, users, 32))))
