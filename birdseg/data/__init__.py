"""Data sets, their pixel targets, and the crops that networks train on."""
