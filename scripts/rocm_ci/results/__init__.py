"""The records that pass between stages, and JUnit in and out."""
