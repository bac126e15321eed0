"""From diagnoses to states and alerts."""
