"""Telling whether a file has lost its end, for the formats whose readers look only at the start."""

import re
import struct
from collections.abc import Iterator
from typing import IO

MAX_BOXES = 100_000
LONGEST_OGG_PAGE = 65_307


def require_whole(content: IO[bytes], media_type: str) -> None:
    """Raise `EOFError` if the file is shorter than it says. Leaves the position at the start."""
    if (stated_length := LENGTHS.get(media_type)) is not None:
        size = content.seek(0, 2)
        content.seek(0)
        if stated_length(content, size) > size:
            raise EOFError
        content.seek(0)


def boxes(content: IO[bytes], start: int, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Yield the name, start and end of each box of an MP4 or HEIC file, between two positions."""
    for _ in range(MAX_BOXES):
        if start + 8 > end:
            return
        content.seek(start)
        length, name = struct.unpack(">I4s", content.read(8))
        length = int.from_bytes(content.read(8)) if length == 1 else length or end - start
        if not 8 <= length <= end - start:
            break
        yield name, content.tell(), start + length
        start += length
    raise EOFError


def _heic(content: IO[bytes], size: int) -> int:
    for name, _, end in boxes(content, 0, size):
        if name == b"mdat":  # A phone may add data of its own after the picture.
            return end
    return 0


def _wav(content: IO[bytes], size: int) -> int:
    """One that was written as a stream gives no length, or a huge one."""
    length = int.from_bytes(content.read(8)[4:], "little")
    return length if length < 2**31 - 2**16 else 0


def _mp3(content: IO[bytes], size: int) -> int:
    """Most encoders put the length in the first frame. Without that, any run of frames is a whole file."""
    head = content.read(10)
    start = 10 + sum(byte << 7 * at for at, byte in enumerate(head[:5:-1])) if head[:3] == b"ID3" else 0
    content.seek(start)
    if not (found := re.search(rb"(?:Xing|Info)\0\0\0(.)(.{8})", content.read(64), re.DOTALL)):
        return 0
    has_frames, has_bytes = found[1][0] & 1, found[1][0] & 2
    # Encoders differ on whether that counts the tag at the start.
    return int.from_bytes(found[2][4:] if has_frames else found[2][:4]) if has_bytes else 0


def _ogg(content: IO[bytes], size: int) -> int:
    """Return where the last page ends."""
    start = content.seek(max(size - LONGEST_OGG_PAGE, 0))
    tail = content.read()
    at = tail.rindex(b"OggS\0")
    segments = tail[at + 26]
    return start + at + 27 + segments + sum(tail[at + 27 : at + 27 + segments])


def _webm(content: IO[bytes], size: int) -> int:
    """Return where the segment after the header ends. A browser's recording does not say."""
    end = 0
    for _ in range(2):
        content.seek(end + 4)
        first = content.read(1)
        width = 9 - first[0].bit_length()
        unknown = (1 << 7 * width) - 1
        if (length := int.from_bytes(first + content.read(width - 1)) & unknown) == unknown:
            return 0
        end += 4 + width + length
    return end


LENGTHS = {"image/heic": _heic, "audio/wav": _wav, "audio/mpeg": _mp3, "audio/ogg": _ogg, "video/webm": _webm}
