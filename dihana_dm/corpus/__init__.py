"""Corpora of logged dialogs: data types, readers, writers and augmentation."""
