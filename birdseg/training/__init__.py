"""Fitting a model, and the run folder that it leaves."""
