"""The slab ensemble that measures body composition."""
