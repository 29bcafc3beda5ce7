"""Every use of a library's private parts.

`xgb`, `lgbm` and `cat` import their booster, so only that booster's adapter may import them.
"""
