"""What does the work on the rows, on this machine or through Dask."""
