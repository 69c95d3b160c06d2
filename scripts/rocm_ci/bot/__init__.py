"""Labels, commands, merging, rebasing and upkeep. None of it runs a pull request's code or trusts its files."""
