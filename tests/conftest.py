import os

# Test workers run side by side, and OpenMP crawls when its threads outnumber the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
