"""General image primitives and kernels, ports of MATLAB functions, and filter banks."""
