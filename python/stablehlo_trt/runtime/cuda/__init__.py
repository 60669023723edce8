"""Runs engines on a CUDA GPU."""
