"""The statuses that one package gives and another acts on."""

OK = "ok"
NO_ROW = "no row in the sheet"
# These begin a status, and the details follow.
CONFLICTING = "conflicting"
INCOMPLETE = "incomplete"
NO_FRAME = "no frame"
UNREADABLE = "unreadable"
