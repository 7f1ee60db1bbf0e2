"""The check of a Dask worker, against a server whose certificate is its own."""

import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from served import LOOPBACK

from somrbf.core.code_digests import code_digest
from somrbf.flows.runtime.dask_cluster import _fault_of_worker
from somrbf.storage.folder import Folder

MODULE = "somrbf.core.errors"


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is not installed")
def test_a_worker_trusts_the_server_as_prefects_settings_say(tmp_path):
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key -out certificate -subj /CN=test -addext"
    subprocess.run(["openssl", *request.split(), f"subjectAltName=IP:{LOOPBACK}"], cwd=tmp_path, check=True)
    (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(
        tmp_path / "certificate", tmp_path / "key"
    )
    with HTTPServer((LOOPBACK, 0), BaseHTTPRequestHandler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def fault(insecure=False, file=None):
            url = f"https://{LOOPBACK}:{server.server_port}/api"
            api = {"url": url, "tls_insecure_skip_verify": insecure, "ssl_cert_file": file}
            return _fault_of_worker(MODULE, code_digest(MODULE), Folder.at(tmp_path), "key", api)

        assert "CERTIFICATE_VERIFY_FAILED" in fault()
        assert fault(insecure=True) is fault(file=str(tmp_path / "certificate")) is None
        server.shutdown()
