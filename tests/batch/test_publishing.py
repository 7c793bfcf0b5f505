import shutil

import pytest

from embryokit._output.publishing import Outputs
from embryokit.io import write_bytes

NAMES = ("a.txt", "inner/b.txt")


def publish(folder, content):
    with Outputs(folder, "test", overwrite=False) as outputs:
        for name in NAMES:
            write_bytes(outputs.stage(folder / name), content)


def contents(folder):
    return [(folder / name).read_bytes() for name in NAMES if (folder / name).exists()]


@pytest.mark.parametrize("failing_move", range(4))
def test_two_runs_are_never_mixed_and_a_failure_is_undone(tmp_path, monkeypatch, failing_move):
    def move(source, target, original=shutil.move):
        seen.append(set(contents(tmp_path)))
        if len(seen) == failing_move + 1:
            raise PermissionError("The file is open in another program")
        original(source, target)

    publish(tmp_path, b"old")
    seen = []
    monkeypatch.setattr(shutil, "move", move)
    with pytest.raises(PermissionError):
        publish(tmp_path, b"new")
    assert contents(tmp_path) == [b"old"] * 2
    publish(tmp_path, b"new")
    assert contents(tmp_path) == [b"new"] * 2 and max(map(len, seen)) == 1


def test_a_replaced_file_keeps_its_permissions(tmp_path):
    publish(tmp_path, b"old")
    (tmp_path / NAMES[0]).chmod(0o600)
    mode = (tmp_path / NAMES[0]).stat().st_mode
    publish(tmp_path, b"new")
    assert (tmp_path / NAMES[0]).stat().st_mode == mode


def test_records_do_not_pile_up(tmp_path):
    for content in (b"1", b"2", b"2", b"3"):
        publish(tmp_path, content)
    assert sum(path.is_file() for path in (tmp_path / ".embryokit").rglob("*")) == len(NAMES)
