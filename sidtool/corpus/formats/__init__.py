"""Audio file formats: where a file's sound lies, whether it is whole, and its samples."""
