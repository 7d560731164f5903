"""Training runs: their leases, the gate, and model versions."""
