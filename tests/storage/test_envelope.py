import json

import numpy as np
import pytest

from qdesk.storage.arrays import Matrix, Vector
from qdesk.storage.envelope import Format, Record, UnreadableError


class Fit(Record):
    weights: Vector
    centres: Matrix | None = None
    score: float = float("inf")


FIT = Format("fit", Fit, version=2, migrations={1: lambda old: {"weights": old["coefficients"]}})
HEADER = {"format": "fit", "version": 2}


def test_a_record_comes_back(tmp_path):
    FIT.write(tmp_path / "fit.json", Fit(weights=np.array([0.1, 2]), centres=np.eye(2)))
    fit = FIT.read(tmp_path / "fit.json")
    assert fit.weights.tolist() == [0.1, 2]
    assert fit.centres.tolist() == [[1, 0], [0, 1]]
    assert fit.score == float("inf")


def test_an_older_version_is_migrated():
    assert FIT.unseal({"format": "fit", "version": 1, "coefficients": [3]}).weights.tolist() == [3]
    with pytest.raises(ValueError, match="needs one migration"):
        Format("fit", Fit, version=2)


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([], "not a fit file"),
        ({"format": "other", "version": 1}, "not a fit file"),
        (HEADER | {"version": 3}, "newer than 2; upgrade qdesk"),
        (HEADER | {"version": "2"}, "format version is '2'"),
        (HEADER | {"version": 1}, "damaged: KeyError"),
        (HEADER, "damaged: weights"),
        (HEADER | {"weights": [[1]]}, "1-dimensional"),
        (HEADER | {"weights": [None]}, "finite"),
        (HEADER | {"weights": {}}, "damaged: weights"),
        (HEADER | {"weights": [1], "more": 1}, "damaged: more"),
    ],
)
def test_what_does_not_fit_is_refused(document, message):
    with pytest.raises(UnreadableError, match=message):
        FIT.unseal(document)


def test_a_checksum_refuses_an_edit(tmp_path):
    checked = Format("fit", Fit, checksum=True)
    path = tmp_path / "fit.json"
    checked.write(path, Fit(weights=[1]))
    assert checked.read(path).weights == [1]
    path.write_text(json.dumps(json.loads(path.read_text()) | {"weights": [2]}))
    with pytest.raises(UnreadableError, match=r"fit\.json is damaged, or was edited"):
        checked.read(path)
