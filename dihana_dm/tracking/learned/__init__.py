"""The belief tracker that learns from annotated states. Its inference needs only numpy."""
