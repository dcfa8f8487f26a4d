"""The algorithms. They ask an engine, and import no kernel."""
