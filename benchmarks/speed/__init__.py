"""Every stage timed beside its peers. Each public module here is one table of docs/figures.md."""
