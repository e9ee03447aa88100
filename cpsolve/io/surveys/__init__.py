"""Conversion of survey tables to comparisons."""
