"""The host: decides what is stale, hands out tasks, and writes what comes back."""
