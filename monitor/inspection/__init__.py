"""Judging one recording, with no baseline and no model."""
