import os
import struct
import subprocess
import sys

import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image

from monitor.capture.frame_files import read_frames
from monitor.capture.image_files import encode_image
from monitor.contract import Frame
from monitor.errors import InputError
from rigs.processes import program

COUNTS = np.random.default_rng(0).integers(0, 65_536, (24, 32), np.uint16)
COLOUR = np.random.default_rng(1).integers(0, 256, (24, 32, 3), np.uint8)


def write_video(path, frames, pixel_format, stored_as=None):
    source = f"-v error -f rawvideo -pix_fmt {pixel_format} -s 32x24 -r 9 -i - -c:v ffv1".split()
    target = ["-pix_fmt", stored_as or pixel_format, f"file:{path}"]
    subprocess.run([program("ffmpeg"), *source, *target], input=frames.tobytes(), check=True)


@given(
    st.builds(Frame, arrays(np.uint8, st.sampled_from([(5, 7), (5, 7, 3)])))
    | st.builds(Frame, arrays(np.uint16, (5, 7)), st.none() | st.floats(1e-6, 10))
)
def test_written_frame_reads_back_with_its_scale(tmp_path_factory, frame):
    suffix, content = encode_image(frame)
    path = tmp_path_factory.mktemp("frame") / f"a{suffix}"
    path.write_bytes(content)
    (read,) = read_frames(path)
    np.testing.assert_array_equal(read.pixels, frame.pixels, strict=True)
    assert read.kelvin_per_count == frame.kelvin_per_count


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        (np.dstack([COLOUR, COLOUR[..., 0]]), COLOUR),
        (np.dstack([COUNTS, COUNTS, COUNTS, np.full_like(COUNTS, 65_535)]), COUNTS),
        (COLOUR.astype(np.uint16) * 257, COLOUR),
    ],
)
def test_editors_exports_give_the_plain_pixels(tmp_path, stored, expected):
    path = tmp_path / os.fsdecode(b"caf\xe9 %d.png")
    path.write_bytes(cv2.imencode(".png", stored)[1])
    np.testing.assert_array_equal(next(read_frames(path)).pixels, expected, strict=True)


def test_tiff_stack_gives_every_page_but_the_preview(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif", byteorder=">") as stack:
        for page in (COUNTS, COUNTS[:8, :8], COUNTS // 2):
            stack.write(page)
    first, second = read_frames(tmp_path / "a.tif", period_s=9)
    np.testing.assert_array_equal([first.pixels, second.pixels], [COUNTS, COUNTS // 2])
    assert second.offset_s == 9


@pytest.mark.parametrize(
    ("pixels", "pixel_format"), [(COUNTS, "gray16le"), (COLOUR, "bgr24"), (COLOUR[..., 0], "gray")]
)
def test_lossless_video_keeps_its_depth(tmp_path, pixels, pixel_format):
    frames = np.stack([pixels + index for index in range(20)])
    write_video(tmp_path / "a:%d.mkv", frames, pixel_format, pixel_format.replace("24", "0"))
    read = list(read_frames(tmp_path / "a:%d.mkv", kelvin_per_count=0.04))
    np.testing.assert_array_equal([frame.pixels for frame in read], frames[::9], strict=True)
    assert [frame.offset_s for frame in read] == pytest.approx([0, 1, 2])
    assert read[0].kelvin_per_count == (0.04 if pixel_format == "gray16le" else None)


def test_video_that_would_lose_depth_is_refused(tmp_path):
    write_video(tmp_path / "a.mkv", COUNTS, "gray16le", "gray12le")
    with pytest.raises(InputError, match="cut to 8 bits"):
        list(read_frames(tmp_path / "a.mkv"))


@pytest.mark.parametrize(
    ("name", "shape", "celsius"),
    [
        ("ax8", (60, 80), (24.36, 25.03, 25.47)),
        ("i7", (120, 120), (7.21, 10.03, 23.24)),
        ("b60", (180, 180), (-68.08, -9.88, -0.23)),
        ("e60", (240, 320), (-10.34, 4.12, 14.95)),
        ("t420", (240, 320), (-35.51, -28.94, -8.11)),
    ],
)
def test_radiometric_jpeg_gives_temperatures(data, name, shape, celsius):
    (frame,) = read_frames(data / "flir-files" / f"{name}.jpg", kelvin_per_count=0.4)
    read = frame.pixels * frame.kelvin_per_count - 273.15
    assert read.shape == shape
    assert (read.min(), read.mean(), read.max()) == pytest.approx(celsius, abs=0.011)


def test_radiometric_jpeg_names_the_missing_extra(data, monkeypatch):
    monkeypatch.setitem(sys.modules, "flyr", None)
    with pytest.raises(InputError, match="--extras flir"):
        list(read_frames(data / "flir-files" / "i7.jpg"))


def test_a_duo_pro_r_tiff_has_degrees(data):
    (frame,) = read_frames(data / "flir-files" / "duo-pro-r.tiff")
    assert (frame.pixels.min(), frame.pixels.max(), frame.kelvin_per_count) == (6743, 7077, 0.04)


@pytest.mark.parametrize("scale", [None, 0.04])
def test_tiff_without_a_scale_has_degrees_only_when_told(tmp_path, scale):
    cv2.imwrite(str(tmp_path / "a.tiff"), np.full((8, 8), 7000, np.uint16))
    (frame,) = read_frames(tmp_path / "a.tiff", kelvin_per_count=scale)
    assert frame.kelvin_per_count == scale


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".bmp", ".tiff", ".webp", ".mkv", ".mp4"])
@pytest.mark.parametrize(("kept", "cause"), [(0, "empty"), (0.02, "damaged"), (0.7, "damaged")])
def test_broken_file_is_named_without_noise(tmp_path, capfd, suffix, kept, cause):
    content = cv2.imencode(suffix, COLOUR)[1] if suffix[1] != "m" else bytes(range(256))
    path = tmp_path / f"broken{suffix}"
    path.write_bytes(content[: int(kept * len(content))])
    with pytest.raises(InputError, match=f"broken{suffix}: .*{cause}"):
        list(read_frames(path))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("side", [6000, 14_000])
def test_oversized_image_is_refused_by_its_header(tmp_path, side):
    (tmp_path / "a.pgm").write_bytes(f"P5 {side} {side} 255 ".encode())
    with pytest.raises(InputError, match="25 million pixels"):
        list(read_frames(tmp_path / "a.pgm"))


def test_float_tiff_is_refused_for_its_unknown_unit(tmp_path):
    Image.fromarray(COUNTS.astype(np.float32)).save(tmp_path / "a.tiff")
    with pytest.raises(InputError, match="unknown unit"):
        list(read_frames(tmp_path / "a.tiff"))


CELSIUS = 20 + COUNTS / 1000 * (COUNTS > 20_000)


def celsius(frame):
    return frame.pixels * frame.kelvin_per_count - 273.15


@pytest.mark.parametrize(
    ("values", "unit"), [(CELSIUS, None), (CELSIUS + 273.15, None), (CELSIUS * 1.8 + 32, "F")]
)
def test_a_float_tiff_gives_degrees(tmp_path, values, unit):
    Image.fromarray(values.astype(np.float32)).save(tmp_path / "a.tiff")
    (frame,) = read_frames(tmp_path / "a.tiff", unit=unit)
    np.testing.assert_allclose(celsius(frame), CELSIUS, atol=0.01)


@pytest.mark.parametrize(
    ("heading", "lead", "delimiter", "values"),
    [
        ("", "", ",", CELSIUS),
        ("", "", ";", CELSIUS),
        ("", "", ",", np.r_[[range(33)], np.c_[range(24), CELSIUS]]),
        ("File: C:\\a.jpg\n\nFrame 1", ",", ",", CELSIUS),
        ("Temperature [°F]\n", "", "\t", CELSIUS * 1.8 + 32),
    ],
)
def test_a_matrix_of_temperatures_gives_degrees(tmp_path, heading, lead, delimiter, values):
    text = "\r\n".join(lead + delimiter.join(f"{it:.3f}" for it in row) for row in values)
    (tmp_path / "a.csv").write_text(
        heading + (text.replace(".", ",") if delimiter == ";" else text)
    )
    np.testing.assert_allclose(celsius(*read_frames(tmp_path / "a.csv")), CELSIUS, atol=0.01)


def big_endian(fff, header, records):
    """A little-endian frame with the other byte order in its header, its records or both."""
    data = bytearray(fff)

    def swap(layout, at):
        struct.pack_into(f">{layout}", data, at, *struct.unpack_from(f"<{layout}", fff, at))

    for entry in (64, 96):
        kind, offset, length = struct.unpack_from("<H10xII", fff, entry)
        if header:
            swap("2H7I", entry)
        if records:
            swap(f"{length // 2}H" if kind == 1 else f"16H{length // 4 - 8}I", offset)
    if header:
        swap("3I", 20)
    return bytes(data)


def test_flirs_own_files_give_the_same_degrees_in_every_byte_order(data, tmp_path):
    fff = (data / "flir-more" / "t420.fff").read_bytes()
    (first,) = read_frames(data / "flir-more" / "t420.fff")
    assert first.pixels.shape == (240, 320)
    assert 15 < np.median(celsius(first)) < 35
    variants = [big_endian(fff, header, records) for header in (0, 1) for records in (0, 1)]
    (tmp_path / "a.seq").write_bytes(b"".join(variants))
    frames = list(read_frames(tmp_path / "a.seq"))
    jpeg = cv2.imencode(".jpg", COLOUR)[1].tobytes()
    for variant in variants:
        parts = [variant[start : start + 60_000] for start in range(0, len(variant), 60_000)]
        segments = (
            struct.pack(">HH6sBB", 0xFFE1, len(it) + 10, b"FLIR\0\1", number, len(parts) - 1) + it
            for number, it in enumerate(parts)
        )
        (tmp_path / "a.jpg").write_bytes(jpeg[:2] + b"".join(segments) + jpeg[2:])
        frames += read_frames(tmp_path / "a.jpg")
    np.testing.assert_array_equal([it.pixels for it in frames], [first.pixels] * 8)


def test_a_compressed_sequence_says_how_to_convert_it(data, tmp_path):
    fff = (data / "flir-more" / "t420.fff").read_bytes()
    (tmp_path / "a.csq").write_bytes(fff[: 0xABC + 32] + b"\xff\xd8\xff\xf7" + bytes(999))
    with pytest.raises(InputError, match="export it as"):
        list(read_frames(tmp_path / "a.csq"))
