"""Which platforms and suites an event calls for, and what the gate then demands. Pure policy."""
