"""FBM's data files, sources and pipes, which have rules of their own."""
