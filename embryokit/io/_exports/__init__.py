"""Indexing incubators' exports: folders, databases and videos."""
