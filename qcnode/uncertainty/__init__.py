"""Pooling and calibration of predictions that know how sure they are."""
