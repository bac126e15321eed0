"""The broker: diagnoses, states and alerts go out, and speeds come in."""
