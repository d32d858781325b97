"""Plugins that fsmr and the baselines both run. Each is copied beside a config, so it stands alone."""
