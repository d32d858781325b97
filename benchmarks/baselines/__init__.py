"""The opponents. Each runs as `python -m benchmarks.baselines.NAME SOURCE OUTPUT`; none imports fsmr."""
