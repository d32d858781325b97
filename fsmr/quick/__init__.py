"""The quick exit: `fsmr build` with nothing to do compares stamps and ends, before any slow import."""
