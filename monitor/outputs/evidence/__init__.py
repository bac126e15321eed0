"""Evidence: the sound and pictures behind each machine alert, and of each day."""
