"""One module per action step. Each turns inputs into the call that a command makes, and sets outputs."""
