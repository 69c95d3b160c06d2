"""The SQLite store of durations, outcomes and footprints."""
