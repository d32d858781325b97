"""The site of `fsmr serve`. It has a process of its own, which reads the store and hears of each build."""
