"""From devices and files to windows and frames."""
