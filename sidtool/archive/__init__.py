"""The HDF5 archives, and the work on them that several commands share."""
