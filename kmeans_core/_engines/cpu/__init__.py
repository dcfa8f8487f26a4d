"""The engine for rows that this process can read."""
