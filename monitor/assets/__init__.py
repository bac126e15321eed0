"""One asset's pipeline, from windows, frames and speeds to diagnoses and alerts."""
