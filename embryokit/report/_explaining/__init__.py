"""Explaining and ranking single embryos."""
