"""Metrics, thresholds and pictures: how a model compares with the annotations."""
