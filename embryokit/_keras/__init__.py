"""What the deep stages share. Importing this package does not import Keras."""
