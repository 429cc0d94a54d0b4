"""Evaluation of policies against logged calls: folds, measures and reports."""
