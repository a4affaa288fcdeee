"""The bridge as a service of its own, which alone holds the key."""

from tests.support.plane.in_process import tools_with
from tests.support.plane.team import fake_team, settings_for
from tests.support.plane.wire import Wire
from tests.support.services import running


def test_a_gateway_with_no_key_saves_images_from_a_remote_bridge(tmp_path):
    largest = b"GIF89a".ljust(20 << 20, b"\0")
    with fake_team() as team, Wire(team.backend) as wire:
        board = team.new_project()
        item = board.add_item()
        assets = [board.upload(item, content) for content in (largest, largest + b"\0")]
        board.edit(item, description_html="".join(f'<img src="{asset}">' for asset in assets))
        with (
            running("plane-bridge", settings_for(team, wire)) as bridge,
            tools_with({"APM_PLANE_ADDR": bridge.address}) as tools,
        ):
            reply = tools.call("plane_get_issue_images", key=item["key"], dir=str(tmp_path))
    assert (tmp_path / "image-1.gif").read_bytes() == largest
    assert "over the limit of 20 MB" in reply["images"][1]["error"]
