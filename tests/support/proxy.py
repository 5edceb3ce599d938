"""A real HTTPS proxy in front of a service."""

import os
import socket
import ssl
import subprocess
from contextlib import contextmanager

import trustme

from tests.support.broker import free_ports, need, wait_until
from tests.support.browser import FARM_HOST

CADDYFILE = """
{{
    admin off
    auto_https off
}}
https://:{port} {{
    bind 127.0.0.1
    tls site.pem site.pem
    handle_path /farm/* {{
        reverse_proxy 127.0.0.1:{behind}
    }}
}}
"""


@contextmanager
def https_proxy(folder, behind):
    """Give the address under which Caddy serves a port, which has a path, and a context that trusts it."""
    (caddy,), (port,), authority = need("an HTTPS proxy", "caddy"), free_ports(1), trustme.CA()
    authority.issue_cert("127.0.0.1", FARM_HOST).private_key_and_cert_chain_pem.write_to_path(folder / "site.pem")
    authority.configure_trust(trust := ssl.create_default_context())
    (folder / "Caddyfile").write_text(CADDYFILE.format(port=port, behind=behind))
    environment = os.environ | dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME"), str(folder))

    def listens():
        assert process.poll() is None, (folder / "proxy.log").read_text()
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    with (
        (folder / "proxy.log").open("w") as log,
        subprocess.Popen([caddy, "run"], cwd=folder, env=environment, stderr=log) as process,
    ):
        try:
            wait_until(listens, "the proxy to start")
            yield f"https://127.0.0.1:{port}/farm", trust
        finally:
            process.kill()
