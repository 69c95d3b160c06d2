"""One module per command. Each reads flags and the environment, and prints."""
