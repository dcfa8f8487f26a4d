"""The release. The build gives the kernels the one in meson.build, and the two must agree."""

__version__ = "0.2.0"
