"""The HDF5 log file; the only user of h5py."""
