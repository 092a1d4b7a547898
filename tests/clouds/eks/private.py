"""What the double leaves out of a private cluster: what its instances and its pods run."""

import base64
import contextlib
import shutil
import subprocess

from tests.clouds.support import described, start_apply
from tests.support.sites import Agent, Pods, Site
from tests.support.waiting import until

IMAGE = "registry.example/boatyard:1"
CTR = 'echo "ctr $*" >> "$TMPDIR/calls"; [ "$1" != run ] || cp "$4" "$TMPDIR/environment"'


def run_user_data(folder, script):
    """In a real shell that finds nothing but stand-ins. Gives their calls, and the container's."""
    (programs := folder / "bin").mkdir(parents=True)
    for name in ("mktemp", "cp"):
        (programs / name).symlink_to(shutil.which(name))
    noted = {name: f'echo "{name} $*" >> "$TMPDIR/calls"' for name in ("shutdown", "systemctl")}
    for name, text in (noted | {"ctr": CTR}).items():
        (programs / name).write_text(f"#!/bin/sh\n{text}\n")
        (programs / name).chmod(0o755)
    env = {"PATH": str(programs), "TMPDIR": str(folder)}
    subprocess.run([shutil.which("bash"), "--norc"], input=script, env=env, text=True, check=True)
    settings = (folder / "environment").read_text().splitlines()
    return (folder / "calls").read_text().splitlines(), dict(s.split("=", 1) for s in settings)


class Private(contextlib.ExitStack):
    def __init__(self, yard, cloud, **spec):
        super().__init__()
        self.yard, self.cloud = yard, cloud
        self.site = Site(yard, "127.0.0.1", url=yard.api.url, image=IMAGE)
        self.cluster = described(yard, cloud, pools={"workers": 1}, site=self.site.name, **spec)
        self.cluster.spec["config"]["endpoint"] = {"publicAccess": False}

    def start(self):
        return start_apply(self.cluster)

    def nodes(self):
        """The state of every bootstrap node that there has been."""
        with self.cloud.cloud.lock:
            return [instance.state for instance, _ in self.cloud.place.ec2.launched.values()]

    def boot(self, number=1):
        until(lambda: len(self.nodes()) >= number, "the bootstrap node", 300)
        instance, request = list(self.cloud.place.ec2.launched.values())[number - 1]
        script = base64.b64decode(request["UserData"]).decode()
        _, settings = run_user_data(self.yard.folder / instance.id, script)
        return self.enter_context(Agent(self.yard.folder, **settings)).connected()

    def deployment(self):
        return until(lambda: self.cluster.front.admin.get(Pods.DEPLOYMENT), "the agent's pods", 300)

    def run_pod(self):
        front = self.cluster.front
        pods = Pods(self.yard.folder, front.url, front.ca_pem, front.admin.get, front.admin.post)
        return self.enter_context(pods.run(self.deployment()))
