"""Dialog policies. `protocol` defines the interface, and `registry` maps names to classes."""
