"""Where a pass over the counts runs: in this process, or on Dask workers."""
