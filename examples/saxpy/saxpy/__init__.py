"""A HIP library with one kernel."""
