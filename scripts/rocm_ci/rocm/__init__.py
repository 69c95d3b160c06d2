"""Find, install and check ROCm; GPUs, targets and fault signatures."""
