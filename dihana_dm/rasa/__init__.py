"""Imported Rasa projects.

`project` reads the files, `core` predicts actions from rules and stories, `nlu` parses messages,
and `runtime` holds calls with them. `importer` builds a model from a project.
"""
