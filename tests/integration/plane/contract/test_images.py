"""Downloading a description's images."""

import os
import stat
from pathlib import Path

import pytest

from tests.support.plane.images import PNG, with_images
from tests.support.plane.wire import Response, Wire, answer

JPEG = b"\xff\xd8\xff\xe0" + bytes(64)


def is_attachment(request):
    return "/attachments/" in request.path


def test_images_are_typed_by_signature_and_one_failure_stops_no_other(plane, board, tmp_path):
    with Wire(lambda _: Response(200, PNG)) as elsewhere:
        key = with_images(board, PNG, None, b"<html>", JPEG, more=f'<img src="{elsewhere.url}/a.png">')
        folder = tmp_path / "new" / "folder"
        reply = plane.call("plane_get_issue_images", key=key.lower(), dir=str(folder))
    assert not elsewhere.requests
    assert (reply["key"], reply["dir"]) == (key, str(folder))
    first, missing, not_an_image, fourth, external = reply["images"]
    assert first == {"n": 1, "file": str(folder / "image-1.png"), "content_type": "image/png", "bytes": len(PNG)}
    assert fourth["content_type"] == "image/jpeg"
    assert set(missing) == set(not_an_image) == {"n", "error"}
    assert (external["src"], "not fetched" in external["error"]) == (f"{elsewhere.url}/a.png", True)
    assert {file.name: file.read_bytes() for file in folder.iterdir()} == {"image-1.png": PNG, "image-4.jpg": JPEG}


def test_the_key_follows_no_redirect(plane, team, wire, board, tmp_path):
    key = with_images(board, None)
    with Wire(lambda _: Response(200, PNG)) as store:
        wire.inject(answer(302, Location="/uploads/a", Set_Cookie="session=1"), is_attachment)
        wire.inject(answer(307, Location=f"{store.url}/b"), lambda request: request.path == "/uploads/a")
        [image] = plane.call("plane_get_issue_images", key=key, dir=str(tmp_path))["images"]
    assert image["bytes"] == len(PNG)
    for request in (wire.requests[-1], *store.requests):
        assert team.key not in str(request)
        assert "cookie" not in request.headers


def test_an_endless_file_is_given_up_at_the_cap(plane, wire, board, tmp_path):
    def endless():
        yield PNG
        while True:
            yield bytes(1 << 16)

    key = with_images(board, None, PNG)
    with Wire(lambda _: Response(200, endless())) as store:
        wire.inject(answer(302, Location=store.url), is_attachment)
        reply = plane.call("plane_get_issue_images", key=key, dir=str(tmp_path))
    assert "20 MB" in reply["images"][0]["error"]
    assert [file.name for file in tmp_path.iterdir()] == ["image-2.png"]


def test_dir_must_be_an_absolute_folder(plane, board, tmp_path):
    key = board.add_item()["key"]
    (tmp_path / "file").touch()
    assert plane.error("plane_get_issue_images", key=key, dir="shots")["code"] == "INVALID_ARGUMENT"
    assert plane.error("plane_get_issue_images", key=key, dir=str(tmp_path / "file"))["code"] == "WRITE_FAILED"


@pytest.mark.skipif(os.name != "posix", reason="modes and links")
def test_the_default_folder_is_private_and_no_link_is_followed(plane, board, temp_folder, tmp_path):
    key = with_images(board, PNG)
    usual = temp_folder / "plane-mcp" / key
    assert plane.call("plane_get_issue_images", key=key)["dir"] == str(usual)
    assert [stat.S_IMODE(folder.stat().st_mode) for folder in (usual.parent, usual)] == [0o700, 0o700]

    precious = tmp_path / "image-1.png"
    precious.write_text("mine")
    (usual / "image-1.png").unlink()
    (usual / "image-1.png").symlink_to(precious)
    plane.call("plane_get_issue_images", key=key)
    assert (usual / "image-1.png").read_bytes() == PNG

    usual.rename(usual.with_name("moved"))
    usual.symlink_to(tmp_path)
    [image] = plane.call("plane_get_issue_images", key=key)["images"]
    assert Path(image["file"]).read_bytes() == PNG
    assert precious.read_text() == "mine"
