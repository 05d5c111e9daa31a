"""A team's throughput, from the times of its cases. It needs no store."""
