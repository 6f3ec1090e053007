"""The earlier methods that the paper and the thesis compare. docs/baselines.md has the choices."""
