"""Image processing for thermal frames."""
