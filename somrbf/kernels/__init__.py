"""What the compiled kernels share: compilation, vectors and threads."""
