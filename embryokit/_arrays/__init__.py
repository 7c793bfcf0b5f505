"""Private array routines that several stages share."""
