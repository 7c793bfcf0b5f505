"""Finding oocytes in a frame, and the regions of one."""
