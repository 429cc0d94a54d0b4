"""Corpus readers. Each implements `protocol.CorpusReader` and is listed in `registry.READERS`."""
