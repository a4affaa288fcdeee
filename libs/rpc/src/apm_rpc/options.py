"""The limits that both ends of a channel agree on."""

Options = list[tuple[str, int | str]]

MOST_MESSAGE_BYTES = 64 << 20
_MOST_METADATA_BYTES = 1 << 20
_PING_MILLISECONDS = 10_000

_METADATA: Options = [
    ("grpc.max_metadata_size", _MOST_METADATA_BYTES),
    ("grpc.absolute_max_metadata_size", _MOST_METADATA_BYTES),
]
_LIMITS: Options = [*_METADATA, ("grpc.max_receive_message_length", MOST_MESSAGE_BYTES)]
_NO_PROXY = ("grpc.enable_http_proxy", 0)
# Within one process there is no bandwidth to probe, nothing to retry and nobody to watch.
_PRIVATE: Options = [
    ("grpc.http2.bdp_probe", 0),
    ("grpc.http2.lookahead_bytes", 8 << 20),
    ("grpc.enable_retries", 0),
    ("grpc.enable_channelz", 0),
]

# By default gRPC cancels calls at random once 1,000 are waiting to be taken up, and their callers can't tell whether
# they took effect. A service decides for itself what it refuses.
_NO_SHEDDING: Options = [
    ("grpc.server.max_pending_requests", 1 << 30),
    ("grpc.server.max_pending_requests_hard_limit", 1 << 30),
]

PRIVATE_SERVER_OPTIONS: Options = [*_LIMITS, *_NO_SHEDDING, *_PRIVATE]
PRIVATE_CLIENT_OPTIONS: Options = [
    *_METADATA,
    *_PRIVATE,
    _NO_PROXY,
    ("grpc.max_receive_message_length", 5 * MOST_MESSAGE_BYTES),  # room for the largest merged plan
]
NETWORK_CLIENT_OPTIONS: Options = [
    *_LIMITS,
    _NO_PROXY,
    ("grpc.lb_policy_name", "round_robin"),  # over the addresses of one name
    ("grpc.dns_min_time_between_resolutions_ms", 1000),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),  # or a new channel would inherit the old one's backoff
    # Pings find a machine that vanished without closing its connections.
    ("grpc.keepalive_time_ms", _PING_MILLISECONDS),
    ("grpc.keepalive_timeout_ms", _PING_MILLISECONDS),
    ("grpc.http2.ping_timeout_ms", _PING_MILLISECONDS),
    ("grpc.http2.max_pings_without_data", 0),
]
NETWORK_SERVER_OPTIONS: Options = [
    *_LIMITS,
    *_NO_SHEDDING,
    ("grpc.so_reuseport", 0),  # or a second server would bind the same port in silence
    ("grpc.http2.min_ping_interval_without_data_ms", _PING_MILLISECONDS // 2),
    ("grpc.max_connection_age_ms", 300_000),  # clients then look the name up again, and find new replicas
]
