"""A real S3 server, MinIO, on loopback. It has a private CA and a region of its own."""

import io
import itertools
import json
import os
import secrets
import shutil
import subprocess
import tempfile
import zipfile
from contextlib import closing, contextmanager
from pathlib import Path

import boto3
import requests
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials

from boatyard.processes.listening import LOOPBACK, free_ports
from boatyard.snapshots.s3_client import Access
from tests.clouds.rig.tls import self_signed
from tests.support import programs
from tests.support.waiting import until

REGION = "eu-test-1"
# Those that docs/backup.md names, and no others.
RIGHTS = (
    *("ListBucket", "PutObject", "GetObject", "DeleteObject"),
    *("ListBucketMultipartUploads", "AbortMultipartUpload"),
)
SETTINGS = {
    "MINIO_SITE_REGION": REGION,
    "MINIO_BROWSER": "off",
    "MINIO_UPDATE": "off",
    # It then sets little memory aside.
    "MINIO_CI_CD": "on",
}


class Bucket:
    """With a user of its own, whose keys are in `access`. The methods act as the administrator."""

    def __init__(self, server, name):
        self.server, self.name, self._sdk = server, name, server.sdk
        self.access = Access(
            credential=name,
            key_id=f"user-of-{name}",
            secret=secrets.token_hex(20),
            endpoint=server.endpoint,
            region=REGION,
            ca_certificate=self_signed()[0].read_text(),
        )
        self._sdk.create_bucket(Bucket=name)
        server.import_iam(
            policies={name: self._policy(RIGHTS)},
            users={self.access.key_id: {"secretKey": self.access.secret, "status": "enabled"}},
            user_mappings={self.access.key_id: {"version": 1, "policy": name}},
        )

    @property
    def fields(self):
        """Of its credential."""
        access = self.access
        return {
            "accessKeyId": access.key_id,
            "secretAccessKey": access.secret,
            "endpoint": access.endpoint,
            "region": access.region,
            "caCertificate": access.ca_certificate,
        }

    def place(self, yard, prefix="", project="default"):
        """What goes under `snapshots.s3`. The yard is given the credential, if it lacks it."""
        if all(each["name"] != self.name for each in yard.api.get("/credentials", project=project)):
            path = f"/projects/{project}/credentials/{self.name}"
            yard.api.post(path, {"type": "s3", "values": self.fields})
        return {"bucket": self.name, "prefix": prefix, "credential": self.name}

    def deny(self, *rights):
        """Its user has all the others."""
        left = [right for right in RIGHTS if right not in rights]
        self.server.import_iam(policies={self.name: self._policy(left)})

    def limit(self, size):
        quota = json.dumps({"size": size, "quotatype": "hard"}).encode()
        self.server.administer(f"set-bucket-quota?bucket={self.name}", quota)

    def files(self):
        listed = self._sdk.list_objects_v2(Bucket=self.name)
        return [each["Key"] for each in listed.get("Contents", ())]

    def uploads(self, key):
        """Those that were begun, and neither completed nor aborted."""
        return self._sdk.list_multipart_uploads(Bucket=self.name, Prefix=key).get("Uploads", [])

    def read(self, key):
        return self._sdk.get_object(Bucket=self.name, Key=key)["Body"].read()

    def write(self, key, content):
        self._sdk.put_object(Bucket=self.name, Key=key, Body=content)

    def _policy(self, rights):
        statement = {
            "Effect": "Allow",
            "Action": [f"s3:{right}" for right in rights],
            "Resource": [f"arn:aws:s3:::{self.name}", f"arn:aws:s3:::{self.name}/*"],
        }
        return {"Version": "2012-10-17", "Statement": [statement]}


class S3:
    def __init__(self, port):
        self.port, self.endpoint = port, f"https://{LOOPBACK}:{port}"
        self.root, self._numbers = Credentials("root", secrets.token_hex(20)), itertools.count(1)
        authority = str(self_signed()[0])
        self._http = requests.Session()
        self._http.verify, self._http.trust_env = authority, False
        self.sdk = boto3.Session(self.root.access_key, self.root.secret_key).client(
            "s3",
            REGION,
            endpoint_url=self.endpoint,
            verify=authority,
            config=Config(proxies={}, request_checksum_calculation="when_required"),
        )

    def bucket(self):
        return Bucket(self, f"bucket-{self.port}-{next(self._numbers)}")

    def import_iam(self, **files):
        """The one call for users whose body need not be encrypted in MinIO's own way."""
        with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
            for name, content in files.items():
                archive.writestr(f"iam-assets/{name}.json", json.dumps(content))
        self.administer("import-iam", packed.getvalue())

    def administer(self, call, body):
        request = AWSRequest("PUT", f"{self.endpoint}/minio/admin/v3/{call}", data=body)
        S3SigV4Auth(self.root, "s3", REGION).add_auth(request)
        answer = self._http.put(request.url, body, headers=dict(request.headers), timeout=60)
        assert answer.ok, answer.text

    def answers(self):
        try:
            return self._http.get(f"{self.endpoint}/minio/health/cluster", timeout=60).ok
        except requests.ConnectionError:
            return False

    def close(self):
        self._http.close()
        self.sdk.close()


@contextmanager
def running_s3():
    minio = programs.minio()
    with tempfile.TemporaryDirectory(prefix="s3-") as name, closing(S3(free_ports(1)[0])) as s3:
        folder = Path(name)
        for source, target in zip(self_signed(), ("public.crt", "private.key"), strict=True):
            shutil.copy(source, folder / target)
        argv = [minio, "server", "--quiet", f"--certs-dir={folder}"]
        argv += [f"--address={LOOPBACK}:{s3.port}", folder / "data"]
        root = {"MINIO_ROOT_USER": s3.root.access_key, "MINIO_ROOT_PASSWORD": s3.root.secret_key}
        env, log = SETTINGS | root | {"PATH": os.defpath, "HOME": name}, folder / "log"
        with (
            log.open("w") as output,
            subprocess.Popen(argv, env=env, stdout=output, stderr=output) as server,
        ):
            try:
                until(lambda: server.poll() is not None or s3.answers(), "MinIO")
                assert server.poll() is None, log.read_text()
                yield s3
            finally:
                server.kill()
