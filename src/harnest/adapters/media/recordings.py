"""Measuring sound and video. tinytag reads sound; the picture of an MP4 is read from its boxes."""

import struct
from collections.abc import Iterator
from typing import IO, Any, cast

from tinytag import TinyTag

from harnest.adapters.media.endings import boxes
from harnest.domain.assets.records import Facts

CONTAINER_BOXES = (b"mdia", b"minf", b"stbl")


def measure(content: IO[bytes], media_type: str) -> Facts:
    if media_type == "video/webm":
        return {}
    size = content.seek(0, 2)
    picture = _picture(content, size) if media_type == "video/mp4" else {}
    content.seek(0)
    tag = TinyTag.get(file_obj=cast(Any, content), tags=False)
    sound = {"duration_seconds": tag.duration, "sample_rate_hz": tag.samplerate, "channels": tag.channels}
    return {name: value for name, value in sound.items() if value} | picture


def _picture(content: IO[bytes], size: int) -> Facts:
    (movie,) = [span for name, *span in boxes(content, 0, size) if name == b"moov"]
    facts: Facts = {"has_audio": False}
    for name, start, end in boxes(content, *movie):
        track = dict(_leaves(content, start, end)) if name == b"trak" else {}
        handler = track.get(b"hdlr", b"")[8:12]
        facts["has_audio"] |= handler == b"soun"
        if handler == b"vide":
            width, height = struct.unpack(">II", track[b"tkhd"][-8:])
            header = track[b"mdhd"]
            scale, ticks = struct.unpack_from(*((">IQ", header, 20) if header[0] else (">II", header, 12)))
            frames = int.from_bytes(track.get(b"stsz", b"")[8:12])
            measured = {
                "width": width >> 16,
                "height": height >> 16,
                "frame_rate": ticks and frames * scale / ticks,
            }
            facts |= {name: value for name, value in measured.items() if value}
    return facts


def _leaves(content: IO[bytes], start: int, end: int) -> Iterator[tuple[bytes, bytes]]:
    """Yield the start of each box of a track, last first: QuickTime has a second `hdlr` that is of no use."""
    for name, inner, inner_end in reversed(list(boxes(content, start, end))):
        if name in CONTAINER_BOXES:
            yield from _leaves(content, inner, inner_end)
        else:
            content.seek(inner)
            yield name, content.read(min(inner_end - inner, 128))
