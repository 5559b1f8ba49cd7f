import gymnasium as gym
import pytest

from qdesk.experiments.golden import check, record


def test_a_recording_replaces_only_a_golden_file(tmp_path, qdesk):
    theirs = tmp_path / "settings.json"
    theirs.write_text('{"mine": true}')
    status, printed = qdesk("golden", "record", theirs, "--env", "qdesk/Hedging-v0", "--overwrite")
    assert status == 2 and "not a golden file" in printed
    golden = record(gym.make("qdesk/Hedging-v0"))
    with pytest.raises(ValueError, match="not a golden file"):
        golden.write(theirs)
    assert theirs.read_text() == '{"mine": true}'

    path = tmp_path / "golden.json"
    golden.write(path)
    path.write_text("<<<<<<< a merge conflict\n" + path.read_text())
    golden.write(path)
    assert check(path) is None
