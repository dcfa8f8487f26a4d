"""Users' tables, checked and ready for the kernels."""
