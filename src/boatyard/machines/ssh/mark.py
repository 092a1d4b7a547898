"""A file on a host that names its cluster, for the installations that do not share our store."""

import shlex
from dataclasses import dataclass
from typing import Self

from boatyard.model.claims import Claim
from boatyard.model.records import ClusterRecord

FOLDER = "/var/lib/boatyard"
PATH = f"{FOLDER}/owner"

# Replaces only what the survey saw, and prints what is there afterwards.
PLACE = f"""\
set -e
mkdir -p {FOLDER}
exec 9<{FOLDER}
flock 9
if [ "$(head -n 1 {PATH} 2>/dev/null)" = "$seen" ]; then
    printf '%s\\n' "$mark" | cat >{PATH}.new
    sync {PATH}.new
    mv -f {PATH}.new {PATH}
fi
head -n 1 {PATH}
"""

# The records of jobs go too, since their output may hold the cluster's secrets.
REMOVE = f"""\
set -e
[ ! -e {PATH} ] || [ "$(cut -d ' ' -f 1,2 {PATH})" = "$owner" ] || exit 0
[ ! -e {FOLDER}/jobs/lock ] || flock -n {FOLDER}/jobs/lock rm -rf {FOLDER}/jobs || :
rm -f {PATH} {FOLDER}/deed
rmdir {FOLDER} 2>/dev/null || :
"""


@dataclass(frozen=True)
class Mark:
    cluster_uid: str
    instance_id: str
    cluster: str

    @classmethod
    def parse(cls, line: str) -> Self:
        return cls(*[*line.split(), "?", "?", "?"][:3])

    @classmethod
    def of(cls, cluster: ClusterRecord, claim: Claim) -> Self:
        return cls(cluster.uid, claim.instance_id, f"{cluster.project}/{cluster.name}")

    def __str__(self) -> str:
        return f"{self.cluster_uid} {self.instance_id} {self.cluster}"

    def placing(self, seen: str) -> str:
        return f"mark={shlex.quote(str(self))} seen={shlex.quote(seen)}\n{PLACE}"

    def removing(self) -> str:
        return f"owner={shlex.quote(f'{self.cluster_uid} {self.instance_id}')}\n{REMOVE}"
