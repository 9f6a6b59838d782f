"""Metrics, significance tests, plots and reports."""
