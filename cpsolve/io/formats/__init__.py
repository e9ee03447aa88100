"""Readers and writers of file formats with a fixed structure."""
