"""Saving a description's images where the agent can open them."""

import asyncio
import os
import re
import stat
import tempfile
from pathlib import Path

from apm_contracts.plane.v1 import plane_service_pb2 as pb
from apm_errors import ApmError, Code
from apm_gateway.toolkit.call import Call
from apm_gateway.toolkit.params import identifier
from apm_gateway.toolkit.project import Attachment, local_path
from apm_gateway.toolkit.remote import RemoteProject, remote_project
from apm_gateway.toolkit.replies import Reply
from apm_gateway.tools.plane.bridge import KEY, plane_tool, results
from apm_gateway.tools.plane.issue_json import image_row
from apm_workspace.files import reporting_write_failure, write_atomically

DIR = identifier("dir", "Absolute folder; default <tmp>/plane-mcp/<KEY>").on_disk()

_MOST_ATTACHED_BYTES = 20 << 20

GET_ISSUE_IMAGES = plane_tool(
    "plane_get_issue_images",
    "Save a Plane description's images as image-<n>.<ext>, to open with a file reader.",
    read_only=False,
)


@GET_ISSUE_IMAGES.action(required=[KEY], optional=[DIR])
async def get_issue_images(call: Call) -> Reply:
    chosen = local_path(call[DIR]) if DIR in call else None
    if chosen and not chosen.is_absolute():
        raise ApmError(Code.INVALID_ARGUMENT, f"dir must be an absolute path, not {call[DIR]!r}.", argument="dir")
    responses = results(call, pb.GetIssueImagesResponse)
    key = (await anext(responses)).key
    folder = await asyncio.to_thread(_prepared, chosen, key)
    images = [await asyncio.to_thread(_saved, folder, response.download) async for response in responses]
    return {"key": key, "dir": str(folder), "images": images}


@GET_ISSUE_IMAGES.over_http("Get the images of a Plane item's description.")
async def attach(call: Call) -> Reply:
    responses = results(call, pb.GetIssueImagesResponse)
    key = (await anext(responses)).key
    images = [_attached(remote_project.get(), key, response.download) async for response in responses]
    return {"key": key, "dir": key, "images": images}


def _prepared(chosen: Path | None, key: str) -> Path:
    with reporting_write_failure(chosen or Path(tempfile.gettempdir())):
        if chosen:
            chosen.mkdir(parents=True, exist_ok=True)
            return chosen
        name = re.sub(r"[^\w-]", "_", key)
        usual = Path(tempfile.gettempdir(), "plane-mcp")
        if _made_private(usual) and _made_private(usual / name):
            return usual / name
        # Someone else on this machine got to the usual name first.
        folder = Path(tempfile.mkdtemp(prefix="plane-mcp-"), name)
        folder.mkdir(mode=0o700)
        return folder


def _made_private(folder: Path) -> bool:
    """Make a folder that only this user can enter, unless its name is taken by a link, a file or another user."""
    try:
        folder.mkdir(mode=0o700)
    except FileExistsError:
        found = folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or (hasattr(os, "getuid") and found.st_uid != os.getuid()):
            return False
        folder.chmod(0o700)
    return True


def _file_name(download: pb.DownloadedImage) -> str:
    return f"image-{download.image.number}.{re.sub('[^a-z]', '', download.extension)}"


def _attached(project: RemoteProject, key: str, download: pb.DownloadedImage) -> Reply:
    row = image_row(download.image)
    if download.error:
        return row | {"error": download.error}
    if len(download.content) + sum(len(other.content) for other in project.attachments) > _MOST_ATTACHED_BYTES:
        return row | {"error": f"A reply holds {_MOST_ATTACHED_BYTES >> 20} MB of images. See this one in Plane."}
    name = f"{key}/{_file_name(download)}"
    project.attachments.append(Attachment(name, download.content, download.content_type))
    return row | {"file": name, "content_type": download.content_type, "bytes": len(download.content)}


def _saved(folder: Path, download: pb.DownloadedImage) -> Reply:
    row = image_row(download.image)
    if download.error:
        return row | {"error": download.error}
    file = folder / _file_name(download)
    try:
        write_atomically(file, download.content)  # which replaces a link rather than following it
    except ApmError as error:
        return row | {"error": error.message}
    return row | {"file": str(file), "content_type": download.content_type, "bytes": len(download.content)}
