"""Signal processing that the models and the detectors share."""
