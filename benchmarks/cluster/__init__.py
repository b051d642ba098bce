"""Running trials on Dask workers, which need this same package and no shared disk."""
