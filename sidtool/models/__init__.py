"""Back ends: feature vectors in, speaker models and scores out."""
