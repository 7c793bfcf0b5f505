"""Checking images and labels before training."""
