"""Error rates, power and sample sizes of the methods on a contrast's own noise."""
