"""Evidence: the sound and pictures behind each machine alert."""

from monitor.outputs.evidence.keeper import EvidenceKeeper

__all__ = ["EvidenceKeeper"]
