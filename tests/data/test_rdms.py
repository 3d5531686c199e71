import numpy as np
import pytest
from scipy.spatial.distance import squareform

from zoo import ZooError
from zoo.data.rdms import read_rdms

TRIANGLE = np.arange(1.0, 11)
RDM = squareform(TRIANGLE)


def test_repeats_are_averaged_and_subjects_kept(tmp_path):
    np.save(tmp_path / "a.npy", np.asfortranarray([[RDM, 3 * RDM], [5 * RDM, 7 * RDM]], ">f4"))
    assert (read_rdms(tmp_path / "a.npy", 5) == [2 * TRIANGLE, 6 * TRIANGLE]).all()
    assert (read_rdms([RDM, 3 * RDM], 5) == [TRIANGLE, 3 * TRIANGLE]).all()
    assert (read_rdms(RDM > 5, 5) == [TRIANGLE > 5]).all()


def test_negative_distances_and_an_empty_diagonal_are_accepted():
    assert (read_rdms(-RDM, 5) == -TRIANGLE).all()
    assert (read_rdms(np.where(np.eye(5), np.nan, RDM), 5) == TRIANGLE).all()


@pytest.mark.parametrize(
    ("array", "images", "message"),
    [
        (RDM, 6, "is 5 x 5, but there are 6 images"),
        (TRIANGLE, 5, r"shape \[10\].*squareform"),
        (np.dstack([RDM, RDM]), 5, "Put subjects first"),
        (np.empty((0, 5, 5)), 5, "has the shape"),
        (RDM[:3, :3], 3, "4 to 2,000 images"),
        (RDM.astype(str), 5, "real numbers"),
        ([RDM, np.where(RDM == 5, np.nan, RDM)], 5, "subject 1, has no number at row 1, column 2"),
        (np.triu(RDM), 5, "not symmetric at row 0, column 1"),
        (1 - np.eye(5), 5, "the same value"),
        (1 - RDM / 10, 5, "holds similarities"),
    ],
)
def test_a_matrix_that_would_mislead_is_refused(array, images, message):
    with pytest.raises(ZooError, match=message):
        read_rdms(array, images)


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the file was unpickled",)


def test_other_files_are_refused_and_never_unpickled(tmp_path):
    np.save(tmp_path / "pickle.npy", np.array([Trap()]))
    np.savez(tmp_path / "archive.npz", RDM)
    np.save(tmp_path / "whole.npy", RDM)
    (tmp_path / "cut.npy").write_bytes((tmp_path / "whole.npy").read_bytes()[:-8])
    (tmp_path / "empty.npy").touch()
    for name in ("pickle.npy", "archive.npz", "cut.npy", "empty.npy", "absent.npy", ""):
        with pytest.raises(ZooError, match=r"\.npy file"):
            read_rdms(tmp_path / name, 5)


def test_a_matlab_file_is_not_called_damaged(tmp_path):
    (tmp_path / "it.mat").write_bytes(b"MATLAB 5.0 MAT-file")
    with pytest.raises(ZooError, match=r"read from \.npy files.*loadmat"):
        read_rdms(tmp_path / "it.mat", 4)
