import json
import os
import shutil
from contextlib import suppress

import pytest
from pyarrow import fs
from served import BUCKET, LOOPBACK, SHOWN, eventually, free_ports, started

from somrbf.storage.folder import _s3

# Each key's rights. All have the same secret.
KEYS = {
    "key": ["Admin"],
    "reader": ["Read:tests/in/*"],
    "lister": ["Read:tests/in/*", "List:tests/in/*"],
    "team": ["Read:tests/team/*", "List:tests/team/*", "Write:tests/team/*"],
}


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    assert shutil.which("weed"), "SeaweedFS is missing. Run make test-services."
    folder = tmp_path_factory.mktemp("s3")
    names = [f"{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    users = [
        {"name": key, "credentials": [{"accessKey": key, "secretKey": "secret"}], "actions": rights}
        for key, rights in KEYS.items()
    ]
    (folder / "users.json").write_text(json.dumps({"identities": users}))
    command = [
        *f"weed server -dir=. -ip={LOOPBACK} -ip.bind={LOOPBACK} -master.telemetry=false".split(),
        *("-master.volumeSizeLimitMB=64", "-volume.max=32", "-volume.minFreeSpace=100MiB"),
        *("-s3", "-s3.config=users.json", "-s3.port.iceberg=0"),
        *("-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    endpoint = f"http://{LOOPBACK}:{ports['s3.port']}"

    def takes_files():
        with suppress(OSError):
            admin = fs.S3FileSystem(
                region="us-east-1", endpoint_override=endpoint, allow_bucket_creation=True
            )
            admin.create_dir(BUCKET.path)
            BUCKET.write("ready", b"yes" * 1000)
            return True

    with pytest.MonkeyPatch.context() as patch, started(command, cwd=folder, **SHOWN):
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        keys = {"ACCESS_KEY_ID": "key", "SECRET_ACCESS_KEY": "secret", "EC2_METADATA_DISABLED": "true"}
        for name, value in (keys | {"ENDPOINT_URL": endpoint, "REGION": "us-east-1"}).items():
            patch.setenv(f"AWS_{name}", value)
        eventually(takes_files)
        yield
        _s3.cache_clear()  # the next server has another port
