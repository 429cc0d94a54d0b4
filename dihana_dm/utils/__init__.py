"""Plumbing that every layer shares: files, XML, parallel execution and the terminal."""
