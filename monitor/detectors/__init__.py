"""What is measured of each window or frame, and what that says of the bearing."""
