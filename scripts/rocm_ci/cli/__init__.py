"""One module per command, which reads flags and the environment and prints; and what they gather for a job."""
