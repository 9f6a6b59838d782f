"""From scores to decisions: short lists, rescoring, fusion and thresholds."""
