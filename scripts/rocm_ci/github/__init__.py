"""What GitHub gives a job: the event, the runner's files and their limits."""
