"""Induction of a phrase file from the `answer_text` of logged calls."""
