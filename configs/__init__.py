"""Hydra configs, installed as birdseg.configs."""
