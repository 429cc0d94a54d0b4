"""Answers that are composed from predicted acts."""
