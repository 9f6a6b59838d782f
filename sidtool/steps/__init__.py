"""File-to-file operations: what the commands call, and the Python API."""
