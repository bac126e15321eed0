"""Learning from examples: classifiers, data sets, evaluation and model files."""
