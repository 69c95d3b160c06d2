"""The ways to install ROCm, one file each."""
