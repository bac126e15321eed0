"""Pages that commands write to a file."""
