import os
import stat

import pytest

from gvpnet import InputError
from gvpnet._files import atomic_write


def write(path, failure=None):
    with atomic_write(path) as file:
        file.write(b"new")
        if failure:
            raise failure


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "out").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write(tmp_path / "out", KeyboardInterrupt)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_a_new_file_gets_the_usual_permissions(tmp_path):
    (tmp_path / "usual").touch()
    write(tmp_path / "out")
    assert (tmp_path / "out").stat().st_mode == (tmp_path / "usual").stat().st_mode


def test_follows_a_link_and_keeps_permissions(tmp_path):
    target, link = tmp_path / "target", tmp_path / "link"
    target.touch(mode=0o600)
    link.symlink_to(target)
    write(link)
    assert link.is_symlink()
    assert (target.read_bytes(), stat.S_IMODE(target.stat().st_mode)) == (b"new", 0o600)


def test_standard_output_keeps_what_it_holds(capfd):
    os.write(1, b"old ")
    write("/dev/stdout")
    assert capfd.readouterr().out == "old new"


@pytest.mark.parametrize(("name", "message"), [("absent/out", "not exist"), (".", "is a folder")])
def test_bad_paths(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write(tmp_path / name)


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write anywhere")
def test_no_permission(tmp_path):
    (tmp_path / "locked").mkdir(mode=0o500)
    with pytest.raises(InputError, match="permission denied"):
        write(tmp_path / "locked" / "out")
