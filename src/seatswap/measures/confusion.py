"""The four counts at one threshold, and the rates that follow from them."""

import math
from dataclasses import dataclass
from typing import Self

from seatswap.measures.arrays import Bools


def ratio(part: float, whole: float) -> float | None:
    return part / whole if whole else None


@dataclass(frozen=True)
class Confusion:
    """A rate with nothing to divide by is None. So is the threshold that raises no alert."""

    threshold: float | None
    tp: int
    fp: int
    fn: int
    tn: int
    precision: float | None
    recall: float | None
    f1: float | None
    false_alarm_rate: float | None
    miss_rate: float | None
    mcc: float | None

    @classmethod
    def of(cls, threshold: float | None, tp: int, fp: int, positives: int, negatives: int) -> Self:
        fn, tn = positives - tp, negatives - fp
        return cls(
            threshold,
            tp,
            fp,
            fn,
            tn,
            precision=ratio(tp, tp + fp),
            recall=ratio(tp, positives),
            f1=ratio(2 * tp, tp + fp + positives) if positives else None,
            false_alarm_rate=ratio(fp, negatives),
            miss_rate=ratio(fn, positives),
            mcc=ratio(tp * tn - fp * fn, math.sqrt((tp + fp) * (tn + fn) * positives * negatives)),
        )

    @classmethod
    def of_alerts(cls, threshold: float | None, truth: Bools, alerts: Bools) -> Self:
        tp, positives = int((truth & alerts).sum()), int(truth.sum())
        return cls.of(threshold, tp, int(alerts.sum()) - tp, positives, len(truth) - positives)

    def f_beta(self, beta: float) -> float | None:
        """The F-score in which recall counts `beta` times as much as precision."""
        if not (positives := self.tp + self.fn):
            return None
        return (1 + beta**2) * self.tp / (beta**2 * positives + self.tp + self.fp)
