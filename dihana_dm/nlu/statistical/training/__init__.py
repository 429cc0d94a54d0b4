"""Fits the statistical NLU."""
