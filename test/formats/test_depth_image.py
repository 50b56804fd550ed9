from array import array
from dataclasses import replace

import numpy as np
import pytest

from subt_detection.errors import InputError
from subt_detection.formats.camera_info import camera_info_topic
from subt_detection.formats.depth_image import CAMERA_POINTS, decode_depth_image
from subt_detection.formats.pointcloud2 import decode_cloud
from test.depth_images import camera_info, compressed_image, depth_image, png, raw_image
from test.samples import cloud

HEADER = cloud(np.empty((0, 3)), "/camera_optical", 12.5).header
TOPIC = "/camera/depth/image_rect_raw"
INFO = camera_info(HEADER, 64, 48, 50.0, (30.0, 25.0))
DEPTHS_M = np.random.default_rng(0).uniform(0.5, 4, (48, 64)).round(3)
DEPTHS_M[np.random.default_rng(1).random((48, 64)) < 0.3] = np.nan
FORMS = [
    "16UC1",
    "mono16",
    "32FC1",
    "16UC1; compressedDepth",
    "16UC1; compressedDepth png",
    "16UC1; compressedDepth rvl",
    "32FC1; compressedDepth png",
    "32FC1; compressedDepth rvl",
    "16UC1; png compressed ",
]


def organised(depths_m, focal_px=50.0, centre_px=(30.0, 25.0)):
    rows, columns = np.indices(depths_m.shape)
    rays = (columns - centre_px[0]) / focal_px, (rows - centre_px[1]) / focal_px, np.ones(rows.shape)
    return np.stack(rays, axis=-1) * depths_m[..., None]


def assert_points(sweep, expected, tolerance_m=1e-3):
    np.testing.assert_allclose(sweep.points, expected[np.isfinite(expected[..., 2])], atol=tolerance_m)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("last_m", [np.nan, 2.0])
def test_every_form_gives_the_points_of_the_cloud(form, last_m):
    depths_m = DEPTHS_M.copy()
    depths_m[0, 0] = depths_m[-1, -1] = last_m
    image = depth_image(HEADER, depths_m, form)
    for data in (image.data, array("B", image.data.tobytes())):  # as rosbags and as rclpy hold it
        sweep = decode_depth_image(replace(image, data=data), INFO, TOPIC)
        assert (sweep.frame_id, sweep.stamp_s, sweep.points.dtype) == ("camera_optical", 12.5, np.float32)
        assert_points(sweep, organised(depths_m))


@pytest.mark.parametrize(("dtype", "encoding", "per_metre"), [(">u2", "16UC1", 1000), (">f4", "32FC1", 1)])
def test_big_endian_and_padded_rows(dtype, encoding, per_metre):
    pixels = np.nan_to_num(DEPTHS_M * per_metre).round(3).astype(dtype)
    assert_points(decode_depth_image(raw_image(HEADER, pixels, encoding, 3), INFO, TOPIC), organised(DEPTHS_M))


def test_what_drivers_write_for_no_return_is_no_point():
    floats = np.resize(np.array([0, np.nan, np.inf, -np.inf, 3e38], "f4"), (48, 64))
    integers = np.resize(np.array([0, 65535], "u2"), (48, 64))
    empty = replace(raw_image(HEADER, integers, "16UC1"), width=0, height=0, data=b"")
    for image in (raw_image(HEADER, floats, "32FC1"), raw_image(HEADER, integers, "16UC1"), empty):
        assert decode_depth_image(image, INFO, TOPIC).points.shape == (0, 3)


@pytest.mark.parametrize(
    "info",
    [
        camera_info(HEADER, 128, 96, 100.0, (60.5, 50.5), binning=2),
        camera_info(HEADER, 128, 96, 100.0, (60.5, 50.5)),
        camera_info(HEADER, 200, 100, 50.0, (50.0, 35.0), roi=(20, 10, 48, 64)),
        camera_info(HEADER, 200, 200, 100.0, (80.5, 60.5), binning=2, roi=(20, 10, 96, 128)),
        replace(INFO, p=np.zeros(12)),
        replace(INFO, k=np.zeros(9), width=0, height=0),
        replace(INFO, k=2 * INFO.k, d=np.full(5, 0.1)),
    ],
    ids=["binned", "decimated", "region", "binned region", "K alone", "P alone", "rectified"],
)
def test_camera_info_is_fitted_to_the_image(info):
    assert_points(decode_depth_image(depth_image(HEADER, DEPTHS_M), info, TOPIC), organised(DEPTHS_M))


def test_an_unrectified_image_is_undistorted():
    k1, k2, p1, p2 = distortion = (-0.2, 0.05, 0.002, -0.001)
    info = camera_info(HEADER, 64, 48, 50.0, (30.0, 25.0), distortion=distortion)
    x, y, _ = decode_depth_image(depth_image(HEADER, np.ones((48, 64))), info, "/depth/image_raw").points.T
    r2 = x * x + y * y
    seen_x = x * (1 + k1 * r2 + k2 * r2**2) + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
    seen_y = y * (1 + k1 * r2 + k2 * r2**2) + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
    expected = organised(np.ones((48, 64))).reshape(-1, 3)
    np.testing.assert_allclose(np.column_stack([seen_x, seen_y]), expected[:, :2], atol=1e-4)


def test_a_large_image_keeps_the_points_that_its_cloud_would():
    depths_m = np.tile(DEPTHS_M, (10, 10))
    info = camera_info(HEADER, 640, 480, 500.0, (300.0, 250.0))
    sweep = decode_depth_image(depth_image(HEADER, depths_m), info, TOPIC).even_sample(CAMERA_POINTS)
    expected = decode_cloud(cloud(organised(depths_m, 500.0, (300.0, 250.0)))).even_sample(CAMERA_POINTS)
    assert sweep.thinned_out == expected.thinned_out > 0
    assert_points(sweep, expected.points)


def test_what_cannot_be_read_is_named():
    image = depth_image(HEADER, DEPTHS_M)
    as_png, as_rvl = (depth_image(HEADER, DEPTHS_M, f"16UC1; compressedDepth {code}") for code in ("png", "rvl"))
    for message, info, text in [
        (image, None, "none has come on /camera/depth/camera_info"),
        (image, replace(INFO, k=np.zeros(9), p=np.zeros(12)), "not calibrated"),
        (image, camera_info(HEADER, 1280, 720, 900.0), "64 x 48, and its CameraInfo is for 1280 x 720"),
        (replace(image, encoding="rgb8"), INFO, "its encoding is 'rgb8'"),
        (replace(image, data=image.data[:-1]), INFO, "6143 bytes"),
        (replace(image, width=10**6), INFO, "the limit is"),
        (replace(as_png, data=as_png.data[:900]), INFO, "PNG is damaged"),
        (replace(as_png, data=as_png.data[:5]), INFO, "PNG is damaged"),
        (replace(as_rvl, data=as_rvl.data[:900]), INFO, "RVL code is damaged"),
        (compressed_image(HEADER, "16UC1; jpeg compressed mono8", b"1"), INFO, "use the raw topic or compressedDepth"),
        (compressed_image(HEADER, "png", png(np.ones((48, 64), "u1"))), INFO, "not of 16-bit grey"),
    ]:
        with pytest.raises(InputError, match=text):
            decode_depth_image(message, info, TOPIC)


@pytest.mark.parametrize(
    ("image_topic", "expected"),
    [
        ("/camera/depth/image_rect_raw", "/camera/depth/camera_info"),
        ("/oak/stereo/image_raw/compressedDepth", "/oak/stereo/camera_info"),
        ("/depth", "/camera_info"),
        ("depth", "camera_info"),
    ],
)
def test_the_camera_info_topic(image_topic, expected):
    assert camera_info_topic(image_topic) == expected
