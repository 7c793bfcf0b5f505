"""Finding an embryo: its outline and its interior."""
