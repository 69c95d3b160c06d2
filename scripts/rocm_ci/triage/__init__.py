"""Whether a failure is the change's fault."""
