"""Signal processing for one-second windows of sound."""
