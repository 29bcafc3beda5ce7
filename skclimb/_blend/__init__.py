"""The blends: members' out-of-fold predictions, a climb on them, and the selected members."""
