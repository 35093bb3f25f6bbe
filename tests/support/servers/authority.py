"""A private certificate authority, with a certificate for a server and one for a client."""

import ssl
import subprocess
from pathlib import Path

from support.servers.server import HOST

REQUEST = "openssl req -x509 -nodes -days 30 -newkey ec -pkeyopt ec_paramgen_curve:P-256"


class Authority:
    """Writes NAME.crt and NAME.key for `ca`, `server` and `client` into the directory."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self._issue("ca")
        signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
        self._issue("server", *signed, "-addext", f"subjectAltName=IP:{HOST},DNS:localhost")
        self._issue("client", *signed)

    def _issue(self, name: str, *more: str) -> None:
        files = ["-keyout", f"{name}.key", "-out", f"{name}.crt"]
        command = [*REQUEST.split(), "-subj", f"/CN={name}", *files, *more]
        subprocess.run(command, cwd=self.directory, check=True, capture_output=True)

    def server_context(self) -> ssl.SSLContext:
        """Lets in only clients with a certificate of this authority."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.directory / "server.crt", self.directory / "server.key")
        context.load_verify_locations(self.directory / "ca.crt")
        context.verify_mode = ssl.CERT_REQUIRED
        return context

    def settings(self, prefix: str = "", client: bool = True) -> str:
        """Lines of a config."""
        files = {"ca_file": "ca.crt"}
        if client:
            files |= {"cert_file": "client.crt", "key_file": "client.key"}
        return "".join(f"{prefix}{key} = {self.directory / name}\n" for key, name in files.items())
