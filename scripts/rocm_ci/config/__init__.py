"""Settings, from flags, action inputs and .github/rocm-ci.yml."""
