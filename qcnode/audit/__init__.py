"""The nightly report: what came in, what was wrong with it, and what has changed where."""
