"""Labelling of raw transcripts and review of served calls. docs/labeling.md describes both."""
