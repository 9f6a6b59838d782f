"""Recognising voices in memory: members, their ensemble, calibration, and a population."""
