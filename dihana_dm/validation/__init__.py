"""Corpus checks: statistics, invalid names and likely labelling errors."""
