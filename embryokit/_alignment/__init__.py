"""Aligning focal planes."""
