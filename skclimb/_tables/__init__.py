"""Raw tables: what their columns hold, and the numbers that a booster gets in their place."""
