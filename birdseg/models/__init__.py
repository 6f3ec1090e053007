"""The networks, and the model that wraps any segmenter."""
