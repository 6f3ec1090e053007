"""Pages that open from disk: to see, hear and correct predictions, and to study an evaluation."""
