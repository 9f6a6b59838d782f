"""Audio and the lists that describe it."""
