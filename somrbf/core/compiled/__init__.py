"""What compiled loops share: compilation with numba, SIMD vectors, and functions of them."""
