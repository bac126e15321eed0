"""What healthy running is like, as each sensor learned it."""
