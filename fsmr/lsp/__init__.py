"""The language server: LSP's messages, on pygls. What it knows is in `fsmr.workspace.language`."""
