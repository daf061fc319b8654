"""What the network reads, computed from a ``View`` by compiled kernels. No torch is needed."""
