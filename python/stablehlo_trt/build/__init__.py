"""Makes a `Bundle` of a compiled program: its engines, the workers that build them, and the cache."""
