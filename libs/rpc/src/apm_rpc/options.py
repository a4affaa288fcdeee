"""The limits that both ends of a channel agree on."""

MOST_MESSAGE_BYTES = 64 << 20
_MOST_METADATA_BYTES = 1 << 20

CHANNEL_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.max_receive_message_length", MOST_MESSAGE_BYTES),
    ("grpc.max_metadata_size", _MOST_METADATA_BYTES),
    ("grpc.absolute_max_metadata_size", _MOST_METADATA_BYTES),
]
