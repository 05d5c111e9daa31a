"""`watch`."""

from seatswap.live.watching import watch as watch
