"""Pages, plots and tables, for people to read."""
