"""What changed, which tests that endangers, and which shard owns what."""
