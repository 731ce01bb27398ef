"""The `Media` port: it tells a file's real type, and hands the file to the reader of that type."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from tempfile import SpooledTemporaryFile
from typing import IO

from harnest.adapters.media.endings import require_whole
from harnest.domain.assets.errors import AssetValidationError
from harnest.domain.assets.records import UNKNOWN_TYPE, Facts

SPOOL_BYTES = 2**18
SIGNATURES = {
    "image/png": rb"\x89PNG\r\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    "image/bmp": rb"BM....\0\0\0\0",
    "image/tiff": rb"II\*\0|MM\0\*",
    "image/avif": rb"....ftypavi[fs]",
    "image/heic": rb"....ftyp(hei.|hev.|mif1|msf1)",
    "audio/wav": rb"RIFF....WAVE",
    "audio/flac": rb"fLaC",
    "audio/ogg": rb"OggS\0",
    "audio/mpeg": rb"ID3[\x02-\x04]|\xff[\xe2\xe3\xf2\xf3\xfa\xfb]",
    "video/mp4": rb"\0...ftyp",
    "video/webm": rb"\x1a\x45\xdf\xa3",
    "application/pdf": rb"%PDF-",
    "application/zip": rb"PK(\x03\x04|\x05\x06)",
    "application/gzip": rb"\x1f\x8b",
    "application/x-archive": rb"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh.1AY|\x28\xb5\x2f\xfd|.{257}ustar[\0 ]",
}
"""How the files of each type that is checked begin."""
SAME_FORMAT = {
    "image/jpg": "image/jpeg",
    "image/heif": "image/heic",
    "audio/mp3": "audio/mpeg",
    "audio/mp4": "video/mp4",
    "audio/webm": "video/webm",
    "audio/x-m4a": "video/mp4",
    "audio/x-wav": "audio/wav",
    "application/x-zip-compressed": "application/zip",
}


class LocalMedia:
    """Works on one file at a time, since a decoded image can take a hundred megabytes."""

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1, "harnest-media")

    def spool(self) -> IO[bytes]:
        return SpooledTemporaryFile(SPOOL_BYTES)

    async def inspect(self, content: IO[bytes], media_type: str) -> tuple[str, Facts]:
        return await asyncio.wrap_future(self._worker.submit(_inspect, content, media_type))

    async def fit(self, content: IO[bytes], media_type: str) -> tuple[bytes, str]:
        return await asyncio.wrap_future(self._worker.submit(_fit, content, media_type))


def _inspect(content: IO[bytes], stated: str) -> tuple[str, Facts]:
    content.seek(0)
    head = content.read(1024)
    expected = SAME_FORMAT.get(stated, stated)
    found = next((kind for kind, start in SIGNATURES.items() if re.match(start, head, re.DOTALL)), None)
    if found is None and expected == "application/pdf" and b"%PDF-" in head:  # Readers allow a preamble.
        found = expected
    if found != expected and (expected in SIGNATURES or (found and stated.startswith("text/"))):
        raise AssetValidationError(f"is labelled {stated}, but its content is {found or 'something else'}")
    content.seek(0)
    try:
        require_whole(content, found or "")
        facts = _measure(content, found or "")
    except (AssetValidationError, ImportError):
        raise
    except Exception as error:  # The readers raise all sorts for a damaged file.
        raise AssetValidationError(f"is cut off or damaged, and cannot be read as {found}") from error
    is_vague = stated in (UNKNOWN_TYPE, "image/jpg")
    return found if found and is_vague else stated, facts


def _measure(content: IO[bytes], kind: str) -> Facts:
    if kind.startswith("image/"):
        from harnest.adapters.media.images import measure
    elif kind.startswith(("audio/", "video/")):
        from harnest.adapters.media.recordings import measure
    elif kind:
        from harnest.adapters.media.documents import measure
    else:
        return {}
    return measure(content, kind)


def _fit(content: IO[bytes], media_type: str) -> tuple[bytes, str]:
    from harnest.adapters.media.images import fit

    try:
        return fit(content, media_type)
    except Exception as error:
        raise AssetValidationError("The image is damaged or too large to scale") from error
