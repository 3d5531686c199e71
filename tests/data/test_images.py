import csv
import io
import shutil
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from zoo.data.dataset import Examples
from zoo.data.images.store import MAX_PIXELS, ImageStore
from zoo.data.inputs import as_examples
from zoo.data.loading import load_all
from zoo.errors import ZooError

NOISE = np.random.default_rng(0).integers(0, 256, (24, 40, 3), np.uint8)


def encoded(image, kind="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def read(item, preprocessing):
    return ImageStore([item]).read(np.arange(1), preprocessing)[0]


def png(width, height, depth, colour, rows, *chunks):
    """A PNG of a kind that Pillow does not write."""
    header = (b"IHDR", struct.pack(">IIBBBBB", width, height, depth, colour, 0, 0, 0))
    data = (b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows)))
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in (header, *chunks, data, (b"IEND", b""))
    )


STORED = {
    1: NOISE,
    2: NOISE[:, ::-1],
    3: NOISE[::-1, ::-1],
    4: NOISE[::-1],
    5: NOISE.transpose(1, 0, 2),
    6: np.rot90(NOISE),
    7: NOISE[::-1, ::-1].transpose(1, 0, 2),
    8: np.rot90(NOISE, -1),
}


def oriented(orientation, kind, **options):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encoded(Image.fromarray(STORED[orientation]), kind, exif=exif, **options)


@pytest.mark.parametrize("orientation", STORED)
def test_exif_orientation_is_applied(orientation, plain):
    for kind in ("PNG", "TIFF", "WEBP", "JPEG"):
        file = oriented(orientation, kind, **{"lossless": True} if kind == "WEBP" else {})
        assert ImageStore([file]).shapes(np.arange(1)) == {(24, 40, 3)}
        if kind != "JPEG":
            np.testing.assert_array_equal(read(file, plain(24, 40, 3)), NOISE)
    photo = oriented(orientation, "JPEG", quality=100, subsampling=0)
    assert np.abs(read(photo, plain(24, 40, 3, draft=True)) - NOISE.astype(int)).mean() < 2


@pytest.mark.parametrize("hidden", [0, 90])
def test_transparent_pixels_are_white_whatever_they_hide(hidden, plain):
    rgba = np.uint8([[[hidden, hidden, 7, 0], [200, 0, 0, 255], [0, 0, 0, 128]]])
    shown = read(encoded(Image.fromarray(rgba)), plain(1, 3, 3))
    assert shown.tolist() == [[[255, 255, 255], [200, 0, 0], [127, 127, 127]]]
    grey = read(encoded(Image.fromarray(rgba[..., [0, 3]])), plain(1, 3, 1))
    assert grey.ravel().tolist() == [255, 200, 127]


def test_palettes_give_their_colours_not_their_indices(plain):
    image = Image.frombytes("P", (3, 1), bytes([0, 1, 2]))
    image.putpalette([9, 9, 9, 200, 0, 0, 0, 0, 200])
    for kind in ("PNG", "GIF"):
        shown = read(encoded(image, kind, transparency=0), plain(1, 3, 3))
        assert shown.tolist() == [[[255, 255, 255], [200, 0, 0], [0, 0, 200]]]


def test_a_transparent_colour_of_sixteen_bits_is_white(plain):
    clear, other = struct.pack(">H", 0x1234), struct.pack(">H", 0x3434)
    grey = png(2, 1, 16, 0, [clear + other], (b"tRNS", clear))
    assert read(grey, plain(1, 2, 1)).ravel().tolist() == [255, 0x34]
    colour = png(2, 1, 16, 2, [clear * 3 + other * 3], (b"tRNS", clear * 3))
    assert read(colour, plain(1, 2, 3)).tolist() == [[[255] * 3, [0x34] * 3]]


def test_cmyk_is_converted(plain):
    red = encoded(Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG")
    np.testing.assert_allclose(read(red, plain(4, 4, 3, draft=True))[0, 0], [255, 0, 0], atol=3)


@pytest.mark.parametrize(("kind", "dtype"), [("PNG", "<u2"), ("TIFF", ">u2"), ("PPM", "<u2")])
def test_sixteen_bit_grey_keeps_its_gradient(kind, dtype, plain):
    ramp = Image.fromarray((np.arange(256)[None] * 257).astype(dtype))
    assert read(encoded(ramp, kind), plain(1, 256, 1)).ravel().tolist() == list(range(256))


def test_sixteen_bit_grey_keeps_every_level_beside_eight_bit_files(plain):
    levels = np.arange(30_000, 30_256, dtype=np.uint16)[None]
    shallow = encoded(Image.fromarray(np.uint8(levels)))
    store = ImageStore([*[shallow] * 70, encoded(Image.fromarray(levels)), shallow])
    fitted = load_all(Examples.from_store(store), plain(1, 256, 3))
    np.testing.assert_array_equal(np.rint(fitted[70, ..., 2] * 257), levels)
    np.testing.assert_array_equal(fitted[71, ..., 0], np.uint8(levels))
    store.screen(np.arange(72))  # From here on, as in training, every batch has one dtype.
    assert store.read(np.arange(1), plain(1, 256, 1)).dtype == np.float32


def test_a_deep_tiff_has_its_own_depth_and_polarity(plain):
    def with_tag(tag, old, new):
        content = encoded(Image.fromarray(np.uint16([[0, 0xFFFF]])), "TIFF")
        before, after = (struct.pack("<HHIH", tag, 3, 1, value) for value in (old, new))
        return read(content.replace(before, after), plain(1, 2, 1)).ravel().tolist()

    assert with_tag(262, 1, 0) == [255, 0]  # Zero is white.
    assert with_tag(258, 16, 12) == pytest.approx([0, 255 * 0x0FF / 0xFFF])


def test_a_phones_heic_is_read_upright(plain):
    pillow_heif = pytest.importorskip("pillow_heif")
    pillow_heif.register_heif_opener()
    upright = np.kron(np.uint8([[0, 250], [120, 60], [30, 190]]), np.ones((32, 32), np.uint8))
    exif = Image.Exif()
    exif[0x0112] = 6
    photo = encoded(Image.fromarray(np.rot90(upright)).convert("RGB"), "HEIF", exif=exif.tobytes())
    assert ImageStore([photo]).shapes(np.arange(1)) == {(96, 64, 3)}
    assert np.abs(read(photo, plain(96, 64, 1))[..., 0] - upright.astype(int)).mean() < 3


def test_float_tiffs_load_if_their_range_is_clear(plain):
    unit = encoded(Image.fromarray(np.float32([[0, 0.2, 1]])), "TIFF")
    assert read(unit, plain(1, 3, 1)).ravel() == pytest.approx([0, 51, 255])
    with pytest.raises(ZooError, match="no clear white"):
        read(encoded(Image.fromarray(np.float32([[-3, 0, 3]])), "TIFF"), plain(1, 3, 1))


def test_the_contents_decide_the_format(tmp_path, plain):
    (tmp_path / "a.JPG").write_bytes(encoded(Image.fromarray(NOISE)))
    np.testing.assert_array_equal(read(str(tmp_path / "a.JPG"), plain(24, 40, 3)), NOISE)


def test_postscript_is_not_handed_to_an_interpreter(plain):
    with pytest.raises(ZooError, match="no known format"):
        read(encoded(Image.fromarray(NOISE), "EPS"), plain(8, 8, 3))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [16_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(side, plain):
    with pytest.raises(ZooError, match=f"limit of {MAX_PIXELS:,} pixels"):
        read(png(side, side, 8, 0, []), plain(8, 8, 3))


def test_a_jpeg_decoded_at_reduced_size_is_close_to_the_full_one(plain):
    photo = encoded(
        Image.fromarray(NOISE[:9, :15]).resize((640, 384), Image.Resampling.BICUBIC), "JPEG"
    )
    full, reduced = (read(photo, plain(24, 24, 3, draft=draft)) for draft in (False, True))
    assert 0 < np.abs(full - reduced.astype(int)).mean() < 2


def test_a_checked_store_reads_as_an_unchecked_one_does(plain):
    """A resumed run skips the check, and must still see the same pixels."""
    files = [oriented(6, kind) for kind in ("JPEG", "PNG", "TIFF")]
    checked, rows, small = ImageStore(files), np.arange(3), plain(6, 6, 3, draft=True)
    checked.screen(rows)
    np.testing.assert_array_equal(checked.read(rows, small), ImageStore(files).read(rows, small))


@pytest.mark.data
def test_ordinary_images_load_as_displayed(reference_data, tmp_path, plain):
    folder = reference_data / "data" / "ordinary-images"
    with (folder / "manifest.csv").open(encoding="utf-8") as file:
        manifest = list(csv.DictReader(file))
    for entry in manifest:
        path = str(shutil.copy(folder / entry["file"], tmp_path / "misnamed.JPG"))
        ((height, width, _),) = ImageStore([path]).shapes(np.arange(1))
        assert (width, height) == (int(entry["width"]), int(entry["height"])), entry["file"]
        for channels in (1, 3):
            assert np.ptp(read(path, plain(32, 32, channels))) > 0, entry["file"]

    def load(name, *shape):
        return read(str(folder / name), plain(*shape, draft=True)).astype(int)

    for number in range(3, 9):
        photos = [load(f"exif/Landscape_{n}.jpg", 48, 64, 3) for n in (2, number)]
        assert np.abs(photos[0] - photos[1]).mean() < 3
    for path in folder.glob("pngsuite/tb*"):
        assert load(path, 32, 32, 3)[0, 0].tolist() == [255, 255, 255], path.name
    red, green, blue = load("pillow/pil_sample_cmyk.jpg", 100, 100, 3).mean(axis=(0, 1))
    assert max(green, blue) < red / 2 < 64
    twins = [load(f"pillow/16bit{order}.cropped.tif", 64, 64, 1) for order in ("", ".MM")]
    np.testing.assert_array_equal(*twins)


def test_integers_from_0_to_255_and_of_0_and_1_are_not_black(plain):
    levels = np.arange(256, dtype=np.int32).reshape(16, 16)
    reading = plain(16, 16, 1)
    store = ImageStore([Image.fromarray(levels), encoded(Image.fromarray(levels), "TIFF")])
    np.testing.assert_array_equal(store.read(np.arange(2), reading)[..., 0], [levels] * 2)
    for mask in (np.int64(levels > 127), np.uint8(levels > 127)):
        for given in (mask, [mask, np.zeros((3, 3), np.uint8)]):
            read_as = load_all(as_examples(given, reading), reading)[0, ..., 0]
            np.testing.assert_array_equal(read_as, 255 * mask)


def test_float_files_share_one_scale_also_with_the_models_training_files(plain):
    bright, dim = (encoded(Image.fromarray(np.float32([[0, x]])), "TIFF") for x in (200, 0.5))
    assert ImageStore([dim, bright]).read(np.arange(2), plain(1, 2, 1)).ravel().tolist() == [
        0,
        0.5,
        0,
        200,
    ]
    assert read(dim, plain(1, 2, 1)).max() == pytest.approx(127.5)
    assert read(dim, plain(1, 2, 1, white=255.0)).max() == 0.5


@pytest.mark.parametrize(
    ("entries", "turned"),
    [
        ([(274, 3, 1, b"\x06\0\0\0"), (282, 2, 4, b"abc\0")], True),  # A resolution as text.
        ([(274, 2, 2, b"6\0\0\0")], True),
        ([(274, 2, 4, b"top\0")], False),
        ([(274, 99, 2**31, b"\xff\xff\xff\xff")], False),
    ],
)
def test_a_bad_exif_block_does_not_stop_a_good_photo(entries, turned):
    block = b"Exif\0\0II*\0\x08\0\0\0" + struct.pack("<H", len(entries))
    block += b"".join(struct.pack("<HHI4s", *entry) for entry in entries) + bytes(4)
    Image.new("RGB", (16, 8)).save(file := io.BytesIO(), "JPEG", exif=block)
    assert ImageStore([file.getvalue()]).shapes(np.arange(1)) == {
        (16, 8, 3) if turned else (8, 16, 3)
    }
