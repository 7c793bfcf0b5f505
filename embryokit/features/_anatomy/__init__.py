"""Measurements of an embryo's or an oocyte's parts."""
