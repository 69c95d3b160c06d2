"""The supervisor, its queue, its workers and the test frameworks."""
