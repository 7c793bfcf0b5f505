"""Reading masks, and pairing them with their images."""
