import asyncio
import gzip
import random
from io import BytesIO
from pathlib import Path

import pytest
from PIL import ExifTags, Image

from harnest.adapters.media import documents
from harnest.adapters.media.local import LocalMedia
from harnest.assets import AssetValidationError
from support.media import large_photo, make_image, make_pdf, make_wav, make_zip, png_bomb

MEDIA = LocalMedia()
STILL = {"width": 40, "height": 30, "frame_count": 1, "animated": False}
CLIP = {"width": 32, "height": 16, "frame_rate": 10, "has_audio": True, "sample_rate_hz": 8000, "channels": 1}
WHOLE = {
    **{
        f"image/{kind.lower()}": (make_image(format=kind), STILL)
        for kind in ["PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF"]
    },
    "application/pdf": (make_pdf(3), {"page_count": 3}),
    "application/zip": (make_zip(5000), {"archive": True, "expanded_bytes": 5000}),
    "application/gzip": (gzip.compress(bytes(5000)), {"archive": True, "expanded_bytes": 5000}),
    "audio/wav": (make_wav(2), {"duration_seconds": 2, "sample_rate_hz": 8000, "channels": 2}),
    "video/mp4": (Path(__file__).with_name("clip.mp4").read_bytes(), CLIP),  # Made with FFmpeg.
}


def inspect(content, media_type):
    return asyncio.run(MEDIA.inspect(BytesIO(content), media_type))


def fit(content, media_type):
    return asyncio.run(MEDIA.fit(BytesIO(content), media_type))


@pytest.mark.parametrize("media_type", WHOLE)
def test_a_whole_file_is_measured_and_a_cut_off_or_mislabelled_one_is_refused(media_type):
    content, facts = WHOLE[media_type]
    found, measured = inspect(content, "application/octet-stream")
    assert (found, measured | facts) == (media_type, measured)
    for part in (0.3, 0.6, 0.9):
        with pytest.raises(AssetValidationError, match="cut off or damaged"):
            inspect(content[: int(len(content) * part)], media_type)
    for wrong in (WHOLE.keys() - {media_type}) | {"text/plain"}:
        with pytest.raises(AssetValidationError, match=f"labelled {wrong}, but its content is {media_type}"):
            inspect(content, wrong)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("media_type", WHOLE)
def test_random_damage_raises_nothing_but_a_clear_error(media_type):
    chance, refused = random.Random(7), 0
    for round in range(20):
        content = bytearray(WHOLE[media_type][0])
        for _ in range(round * 5):
            content[chance.randrange(min(len(content), 600))] = chance.randrange(256)
        try:
            inspect(content, media_type)
        except AssetValidationError:
            refused += 1
    assert 0 < refused < 20


def test_what_would_decompress_too_far_is_refused(monkeypatch):
    monkeypatch.setattr(documents, "MAX_EXPANDED_BYTES", 2**20)
    bombs = [png_bomb(), png_bomb(8000), make_zip(2**21), gzip.compress(bytes(2**21))]
    for content in bombs:
        with pytest.raises(AssetValidationError, match="would decompress to more than the limit"):
            inspect(content, "application/octet-stream")


def test_an_image_is_changed_only_if_some_provider_would_refuse_it():
    small = make_image()
    assert fit(small, "image/png") == (small, "image/png")
    assert fit(make_image(format="BMP"), "image/bmp")[1] == "image/png"
    content, media_type = fit(large_photo(), "image/jpeg")
    assert (Image.open(BytesIO(content)).size, media_type) == ((2000, 1333), "image/jpeg")
    assert len(content) * 4 / 3 < 5_000_000


def test_a_photo_that_was_taken_sideways_is_turned():
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    photo = make_image(format="JPEG", exif=exif)
    assert inspect(photo, "image/jpeg")[1] == STILL | {"width": 30, "height": 40}
    assert Image.open(BytesIO(fit(photo, "image/jpeg")[0])).size == (30, 40)


@pytest.mark.parametrize(
    ("suffix", "media_type"),
    [("mp3", "audio/mpeg"), ("ogg", "audio/ogg"), ("webm", "audio/webm"), ("heic", "image/heic")],
)
def test_a_file_that_is_shorter_than_it_says_is_refused(suffix, media_type):
    content = Path(__file__).with_name(f"tone.{suffix}").read_bytes()  # Made with FFmpeg, and with libheif.
    assert inspect(content, media_type)[0] == media_type
    for part in (0.5, 0.9):
        with pytest.raises(AssetValidationError, match="cut off or damaged"):
            inspect(content[: int(len(content) * part)], media_type)
