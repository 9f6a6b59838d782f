"""Speaker identification for large populations on telephone speech."""

__version__ = "0.1.0"
