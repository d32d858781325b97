"""Ready-made plugins, installed as `fsmr.plugins`."""
