rules:
  unpinned-uses:
    config:
      policies:
        # The examples name this toolkit by its moving tag, as users do. All else is pinned to a commit.
        org/rocm-ci/*: ref-pin
        "*": hash-pin
