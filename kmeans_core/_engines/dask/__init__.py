"""The engine for rows that stay on Dask's workers."""
