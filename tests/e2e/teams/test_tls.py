import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from apm_errors import ApmError
from apm_rpc.addresses import Listener
from tests.support.commands import agentpm
from tests.support.http_client import remote_agent
from tests.support.services import running


def self_signed(folder, stem):
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name.from_rfc4514_string(f"CN={stem}")
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(days=1), now + timedelta(days=1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, paths = serialization.Encoding.PEM, (folder / f"{stem}.pem", folder / f"{stem}.key")
    paths[0].write_bytes(certificate.public_bytes(pem))
    paths[1].write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    return paths


def test_both_hops_use_tls_and_a_client_that_does_not_trust_it_gets_nowhere(tmp_path):
    certificate, key = self_signed(tmp_path, "ours")
    settings = {"APM_TLS_CERT": certificate, "APM_TLS_KEY": key, "APM_DATA_DIR": tmp_path / "data"}
    with (
        running("task", settings) as task,
        running("gateway", settings | {"APM_TASK_ADDR": f"tls://{task.address}", "APM_TLS_CA": certificate}) as gateway,
    ):
        assert gateway.address.startswith("https://")
        with remote_agent(
            f"{gateway.address}/mcp/shop", verify=ssl.create_default_context(cafile=certificate)
        ) as agent:
            agent.create("Cart")
        client = {"APM_TASK_ADDR": task.address, "APM_PROJECT": "shop"}
        assert "Cart" in agentpm("list", cwd=tmp_path, env=client | {"APM_TLS_CA": str(certificate)}).stdout
        for trust in ({}, {"APM_TLS_CA": str(self_signed(tmp_path, "theirs")[0])}):
            assert "TLS" in agentpm("list", "--json", cwd=tmp_path, env=client | trust, expect=5).stdout


def test_a_certificate_needs_its_own_key(tmp_path):
    certificate, _ = self_signed(tmp_path, "ours")
    for key in (None, tmp_path / "missing.key", self_signed(tmp_path, "theirs")[1]):
        with pytest.raises(ApmError, match=r"APM_TLS_KEY|PEM certificate and its key"):
            Listener.checked("127.0.0.1:0", None, certificate, key)
