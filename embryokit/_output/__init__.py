"""Writing results without losing a file."""
