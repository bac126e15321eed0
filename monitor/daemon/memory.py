"""Giving freed memory back to the system."""

import asyncio
import ctypes

_PERIOD_S = 20


async def trim_memory() -> None:
    """Without this, glibc keeps for good what one backlog or one picture has taken."""
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None)
    while trim:
        await asyncio.sleep(_PERIOD_S)
        await asyncio.to_thread(trim, 0)
