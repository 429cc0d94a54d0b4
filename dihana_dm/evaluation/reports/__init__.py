"""Formatters for evaluation results: terminal text, Markdown, LaTeX, CSV and HTML."""
