"""Finding embryos and oocytes, and their parts."""
