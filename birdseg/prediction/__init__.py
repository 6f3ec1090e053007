"""Analysing folders of recordings, and keeping the results."""
