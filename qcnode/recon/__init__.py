"""From undersampled k-space to an image with a map of where it may be wrong."""
