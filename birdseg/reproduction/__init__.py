"""The papers' tables and figures, rebuilt on the data at hand by scripts/reproduce.py."""
