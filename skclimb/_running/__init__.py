"""Running jobs: on which cores and backend, or from the cache behind `memory`."""
