"""The image encoder: BYOL pretraining, then the classifier on top of it."""
