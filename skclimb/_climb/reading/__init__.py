"""Reading and checking the tables that `hill_climb` is given. `read.py` is the way in."""
