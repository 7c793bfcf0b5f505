"""Scores of grades and agreement, with their intervals."""
