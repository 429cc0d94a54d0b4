"""Readers for the two distributions of the DIHANA corpus."""
