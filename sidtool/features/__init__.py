"""Front ends: samples in, feature vectors out."""
