"""Places where work runs: a thread, worker processes or a Dask cluster."""
