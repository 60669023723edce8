"""Converts f32 programs to 16 or 8 bits: what the core's passes need to know of weights and of data."""
