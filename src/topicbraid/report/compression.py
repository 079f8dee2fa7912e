"""Compress text for the page, whose script unpacks it."""

import base64
import gzip


def pack(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6, mtime=0)).decode()


def smallest(sizes: dict[str, int], room: int) -> set[str]:
    """The names of as many things as fit in the room, from the smallest up."""
    kept = set()
    for name in sorted(sizes, key=sizes.__getitem__):
        room -= sizes[name]
        if room >= 0:
            kept.add(name)
    return kept
