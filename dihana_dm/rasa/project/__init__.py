"""Reads the YAML files of a Rasa 2.x or 3.x project."""
