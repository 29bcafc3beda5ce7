"""The keys of the cache: digests of data, estimators and the code that they run."""
