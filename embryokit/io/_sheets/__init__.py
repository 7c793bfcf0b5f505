"""Reading label sheets, and matching their rows to images."""
