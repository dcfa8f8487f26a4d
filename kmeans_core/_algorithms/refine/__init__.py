"""The search beyond Lloyd's local minima."""
