"""Certificates and web files, for the tests of --web.config.file."""

import base64
import json
import socket
import ssl

import pytest

from harness import Daemon, fetch, output_of, require_program
from harness.plain_host import PlainHost

# bcrypt hashes of "secret", at the least cost and at one that takes a while, and of "other".
HASH = "$2y$04$7zaaLFbjSyJGJlKgCxxLR.7OEqiUwwff5sEYmpOptyUFFZR15j3Vu"
SLOW_HASH = "$2y$12$o3D.89/Ez4lDZLNmA6DktutVp2oYVUnJuuAurGfWEBR4BUZXuk9UO"
OTHER_HASH = "$2a$04$dWRFEiZKCQ.Mfq.ZcQQquuj3I1q4gi3s6HBb7mfZnxpuN9Nv4OuPS"
SERVER = {"cert_file": "server.crt", "key_file": "server.key"}
RECIPE = {"cert_file": "recipe.crt", "key_file": "recipe.key"}  # RSA, only for encipherment
MUTUAL = {**SERVER, "client_ca_file": "ca.crt", "client_auth_type": "RequireAndVerifyClientCert"}


@pytest.fixture(name="pki", scope="session")
def pki_fixture(tmp_path_factory):
    directory = tmp_path_factory.mktemp("pki")

    def issue(name, issuer=None, *extensions, key=("ec", "-pkeyopt", "ec_paramgen_curve:P-256")):
        signing = ["-CA", directory / f"{issuer}.crt", "-CAkey", directory / f"{issuer}.key",
                   "-addext", "basicConstraints=CA:FALSE"] if issuer else []
        output_of(require_program("openssl"), "req", "-x509", "-newkey", *key,
                  "-nodes", "-subj", f"/CN={name}", *signing,
                  "-keyout", directory / f"{name}.key", "-out", directory / f"{name}.crt",
                  *(word for extension in extensions for word in ("-addext", extension)))

    issue("ca")
    issue("other-ca")
    for name in ("server", "renewed"):
        issue(name, "ca", "subjectAltName=IP:127.0.0.1", "extendedKeyUsage=serverAuth")
    issue("client", "ca", "subjectAltName=DNS:prometheus,IP:10.0.0.7",
          "extendedKeyUsage=clientAuth")
    issue("colleague", "ca", "subjectAltName=DNS:grafana")
    issue("stranger", "other-ca", "subjectAltName=DNS:prometheus")
    issue("recipe", "ca", "subjectAltName=IP:127.0.0.1,email:ann@example.org,URI:spiffe://a/b",
          "keyUsage=keyEncipherment,dataEncipherment", key=["rsa:2048"])
    issue("edwards", "ca", "subjectAltName=IP:127.0.0.1,RID:1.2.3", key=["ed25519"])
    wish = output_of("openssl", "req", "-new", "-key", directory / "client.key", "-subj", "/CN=old")
    output_of("openssl", "x509", "-req", "-CA", directory / "ca.crt", "-days", "-1",
              "-CAkey", directory / "ca.key", "-out", directory / "expired.crt", stdin=wish)
    (directory / "expired.key").write_bytes((directory / "client.key").read_bytes())
    return directory


class Site:
    """A web config with the certificates beside it, away from the daemon's working directory."""

    def __init__(self, directory, pki):
        self.directory = directory
        self.file = directory / "web.yml"
        self.flags = [*PlainHost(directory / "host").flags, f"--web.config.file={self.file}"]
        for source in pki.iterdir():
            (directory / source.name).write_bytes(source.read_bytes())

    def write(self, tls=None, users=None, **others):
        sections = {"tls_server_config": tls, "basic_auth_users": users, **others}
        self.file.write_text(json.dumps({key: value for key, value in sections.items() if value}))

    def serve(self, tls=None, users=None, **others):
        self.write(tls, users, **others)
        return Daemon(*self.flags, tls=self.client() if tls else None)

    def client(self, name=None):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(self.directory / "ca.crt")
        if name:
            context.load_cert_chain(self.directory / f"{name}.crt", self.directory / f"{name}.key")
        return context

    def status(self, daemon, certificate):
        return fetch(daemon.url + "/metrics", tls=self.client(certificate)).status


@pytest.fixture(name="site")
def site_fixture(tmp_path, pki):
    return Site(tmp_path, pki)


def basic(credentials):
    return {"Authorization": "Basic " + base64.b64encode(credentials.encode()).decode()}


def handshake(daemon, context):
    """The server's name, and the version of TLS."""
    with socket.create_connection((daemon.host, daemon.port), timeout=60) as plain:
        with context.wrap_socket(plain, server_hostname=daemon.host) as secure:
            return secure.getpeercert()["subject"][0][0][1], secure.version()
