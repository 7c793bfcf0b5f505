"""Co-occurrence matrices and their statistics."""
