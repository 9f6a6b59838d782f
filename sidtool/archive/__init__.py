"""The HDF5 archives, and interchange with Kaldi and HTK."""
