"""The files of other tools: Kaldi, HTK, NumPy and spreadsheets."""
