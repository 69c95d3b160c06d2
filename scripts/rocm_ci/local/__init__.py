"""Run a repository's workflows on this machine, under act."""
