"""Training the segmentation networks."""
