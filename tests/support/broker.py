"""A real Kafka broker, started by the script that users run."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest
import trustme
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key

SCRIPT = Path(__file__).parents[2] / "deploy" / "kafka"
SECURED = """
listeners={listeners},CONTROLLER://127.0.0.1:{controller}
advertised.listeners={advertised}
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL,RELAYED:PLAINTEXT,CONTROLLER:PLAINTEXT
ssl.keystore.type=PEM
ssl.keystore.location=broker.pem
ssl.truststore.type=PEM
ssl.truststore.location=ca.pem
listener.name.ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required \\
  user_farm="correct horse";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
"""


def need(what, *programs):
    """Their paths. In CI a missing one is a failure."""
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    paths = [shutil.which(name, path=os.pathsep.join(folders)) for name in programs]
    if not all(paths):
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"{what} needs {' and '.join(programs)} on the PATH")
    return paths


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [each.getsockname()[1] for each in sockets]
    for each in sockets:
        each.close()
    return ports


def wait_until(condition, what, timeout_s=240):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)


class Broker:
    def __init__(self, folder):
        """Beside the plain listener, one wants TLS and a password, one a certificate, and one is behind a relay."""
        self.folder, self.log, self.process = folder, folder / "output.log", None
        self.port, self.controller_port, self.relay_port, self.relayed_port, *secured = free_ports(6)
        self.address, self.by_password, self.by_certificate = (f"127.0.0.1:{port}" for port in (self.port, *secured))
        self.authority, self.ca_file = trustme.CA(), folder / "ca.pem"
        self.authority.cert_pem.write_to_path(self.ca_file)
        own = self.authority.issue_cert("127.0.0.1")
        key = load_pem_private_key(own.private_key_pem.bytes(), None)
        pkcs8 = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
        (folder / "broker.pem").write_bytes(pkcs8 + own.cert_chain_pems[0].bytes())
        listeners = f"PLAINTEXT://{self.address},SASL_SSL://{self.by_password},SSL://{self.by_certificate}"
        own, told = (f"{listeners},RELAYED://127.0.0.1:{port}" for port in (self.relayed_port, self.relay_port))
        settings = SECURED.format(listeners=own, advertised=told, controller=self.controller_port)
        (folder / "local.properties").write_text(settings)

    def start(self):
        with self.log.open("a") as log:
            command = [SCRIPT, self.folder, str(self.port), str(self.controller_port)]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_until(self._listens, "the broker to start", 300)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def _listens(self):
        assert self.process.poll() is None, self.log.read_text()[-2000:]
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0
