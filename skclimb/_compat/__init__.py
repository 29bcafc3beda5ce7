"""Every use of a library's private parts, and every branch on its version.

`xgb`, `lgbm` and `cat` import their booster, so only that booster's adapter may import them.
"""
