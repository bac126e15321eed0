"""The read-only status page."""

from monitor.outputs.page.app import create_app

__all__ = ["create_app"]
