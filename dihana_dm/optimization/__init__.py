"""Policy optimisation against simulated callers, and the comparison of managers with controls."""
