"""Items whose descriptions have images."""

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))
UNKNOWN_ASSET = "11111111-1111-4111-8111-111111111111"


def with_images(board, *contents, more=""):
    item = board.add_item()
    assets = [board.upload(item, content) if content else UNKNOWN_ASSET for content in contents]
    board.edit(
        item, description_html="".join(f'<image-component src="{it}"></image-component>' for it in assets) + more
    )
    return item["key"]
