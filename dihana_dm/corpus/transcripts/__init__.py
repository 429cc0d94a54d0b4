"""Readers of raw transcripts: who said what, without labels."""
