"""Executables on disk: `.strt` files, and the cache of compilations."""
