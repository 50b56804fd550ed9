import numpy as np

from subt_detection.geometry.normals import least_axes


def test_the_least_axis_is_lapacks_for_round_flat_and_long_patches():
    rng = np.random.default_rng(0)
    points = (rng.normal(size=(300, 20, 3)) * 10 ** rng.uniform(-3, 0, (300, 1, 3))) @ rng.normal(size=(300, 3, 3))
    covariances = points.transpose(0, 2, 1) @ points
    cosines = np.einsum("ij,ij->i", least_axes(covariances), np.linalg.eigh(covariances)[1][:, :, 0])
    np.testing.assert_allclose(abs(cosines), 1, atol=1e-4)


def test_a_perfect_plane_a_line_and_a_point_all_get_a_unit_axis():
    axes = least_axes(np.array([np.diag(one) for one in ([1.0, 1, 0], [0, 1, 0], [0, 0, 0])]))
    np.testing.assert_allclose(np.linalg.norm(axes, axis=1), 1)
    np.testing.assert_allclose([abs(axes[0, 2]), axes[1, 1]], [1, 0], atol=1e-6)
