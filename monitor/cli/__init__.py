"""The bearing-monitor command."""
