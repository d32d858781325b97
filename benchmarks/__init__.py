"""Times fsmr beside the scripts and tools that a team would use in its place. Run `python -m benchmarks`."""
