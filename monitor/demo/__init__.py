"""The demo: a simulated plant, a small broker and a commentary around the real daemon."""
