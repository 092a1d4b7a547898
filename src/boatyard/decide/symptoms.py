"""The alarms that one look at a cluster gives."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from boatyard.decide import quorum
from boatyard.decide.admission import LEASE_FREE, OVERRIDING
from boatyard.decide.alarms import Found
from boatyard.decide.checks.control_plane import CERTIFICATES
from boatyard.decide.checks.wording import ago, count, some, span
from boatyard.decide.checkups import EXPIRES_SOON, is_authority
from boatyard.decide.notices import command
from boatyard.model.health import Alarm, Checkup
from boatyard.model.live import Roller
from boatyard.model.state import Membership, Node
from boatyard.spec.health import AlarmSeverity

WARNING, ERROR, CRITICAL = AlarmSeverity.WARNING, AlarmSeverity.ERROR, AlarmSeverity.CRITICAL
MOST_NODE_ALARMS = 5
EXPIRES_VERY_SOON = timedelta(days=7)
# Not every condition that is true is bad: K3s and RKE2 set EtcdIsVoter.
BAD_CONDITIONS = (
    "MemoryPressure",
    "DiskPressure",
    "PIDPressure",
    "NetworkUnavailable",
    "KernelDeadlock",
    "ReadonlyFilesystem",
)
OF_NODES = ("node", "condition", "host", "etcd-member")
SEEN_THROUGH_THE_API = (*OF_NODES, "nodes", "pool")
UNREACHABLE, QUORUM_LOST = "unreachable", "etcd-quorum-lost"


class Symptoms:
    def __init__(self, checkup: Checkup, expiries: Mapping[str, datetime]) -> None:
        self.checkup, self.expiries = checkup, expiries
        self.record, self.state = checkup.record, checkup.state
        self.is_ours = any(node.machine for node in self.state.nodes)
        self.is_hosted = self.record.spec.credential is not None
        self.working = [
            each for each in checkup.operations if each.admitted and each.kind not in LEASE_FREE
        ]
        self._undecided: set[str] = set()
        self._in_hand = {node.name for node in self.state.nodes if self._is_in_hand(node)}

    def found(self) -> Found:
        if self.state.unreachable:
            alarms = [self._outage()]
        else:
            alarms = [*self._nodes(), *self._members(), *self._pools()]
        alarms += [*self._etcd_alarms(), *self._cloud(), *self._certificates()]
        return Found(alarms, self._is_undecided)

    def _is_undecided(self, alarm: str) -> bool:
        kind, subject = [*alarm.split("/"), ""][:2]
        if kind in (UNREACHABLE, QUORUM_LOST) and self.state.unreachable and self._is_stopped():
            return True
        if self.state.unreachable and kind in SEEN_THROUGH_THE_API:
            return True
        if kind == "etcd-alarm":
            return not any(member.healthy for member in self.state.members)
        return alarm in self._undecided or (kind in OF_NODES and subject in self._in_hand)

    def _is_stopped(self) -> bool:
        """On purpose, by an operation that reports its own failure."""
        return any(each.kind in OVERRIDING for each in self.working)

    def _is_in_hand(self, node: Node) -> bool:
        """An operation is at work on it, and has a deadline of its own."""
        holder = next((each for each in self.working if each.uid == self.record.holder), None)
        if holder is None:
            return False
        if holder.kind in OVERRIDING or node.cordoned_by == holder.uid:
            return True
        moving = node.membership in (Membership.JOINING, Membership.LEAVING)
        return moving or any(n.name == node.name and not n.done for n in holder.progress.nodes)

    def _alarm(
        self, name: str, severity: AlarmSeverity, text: str, *words: str, slow: bool = False
    ) -> Alarm:
        """A `slow` one waits for as long as a new node may take."""
        spec = self.record.spec
        wait = max(spec.health.alarm_after, spec.node_timeout if slow else timedelta(0))
        next_ = command(self.record, *words or ["status"])
        return Alarm(id=name, severity=severity, text=text, next=next_, wait=wait)

    def _outage(self) -> Alarm:
        """One alarm, since to us a cut cable looks like the death of every node."""
        if why := self.checkup.site_outage:
            self._undecided |= {UNREACHABLE, QUORUM_LOST}
            text = f"{why} Nothing is known of the nodes, and none is repaired."
            alarm = self._alarm("site-offline", ERROR, text)
            return alarm.model_copy(update={"next": f"boatyard site list -p {self.record.project}"})
        members = self.state.members
        off = [node.name for node in self.state.nodes if node.controls and node.powered is False]
        words = ["machine start", off[0]] if off else ["status"]
        known = f" Powered off: {some(off)}." if off else ""
        if any(member.healthy for member in members) and (lost := quorum.lost_quorum(members)):
            self._undecided.add(UNREACHABLE)
            return self._alarm(QUORUM_LOST, CRITICAL, f"{lost.evidence}{known}", *words)
        if not quorum.has_quorum(members):
            self._undecided.add(QUORUM_LOST)
        text = f"The cluster cannot be reached. {self.state.unreachable}{known}"
        return self._alarm(UNREACHABLE, CRITICAL, text, *words)

    def _nodes(self) -> Iterator[Alarm]:
        pools = defaultdict[str | None, list[Node]](list)
        for node in self.state.nodes:
            if _trouble(node):
                # What else is wrong with it can be told again once it is back.
                self._undecided |= {f"host/{node.name}", f"etcd-member/{node.name}"}
                self._undecided |= {f"condition/{node.name}/{each}" for each in BAD_CONDITIONS}
                if node.name not in self._in_hand:
                    pools[node.pool].append(node)
            else:
                yield from self._lesser_troubles(node)
        for pool, sick in pools.items():
            if len(sick) <= MOST_NODE_ALARMS:
                yield from map(self._node, sick)
                continue
            self._undecided |= {f"node/{node.name}" for node in sick}
            place = f" of pool {pool}" if pool else ""
            text = f"{count(sick, 'node')}{place} are unwell: {some(n.name for n in sick)}."
            slow = all(map(_is_booting, sick))
            yield self._alarm(f"nodes/{pool}" if pool else "nodes", CRITICAL, text, slow=slow)

    def _node(self, node: Node) -> Alarm:
        words = ["remediate", node.name] if node.machine or node.cloud_id else ["status"]
        severity = CRITICAL if node.controls else ERROR
        text = f"{node.name} {_trouble(node)}."
        return self._alarm(f"node/{node.name}", severity, text, *words, slow=_is_booting(node))

    def _lesser_troubles(self, node: Node) -> Iterator[Alarm]:
        for each in node.conditions:
            if each.type in BAD_CONDITIONS and each.status == "True":
                why = f" ({each.reason})" if each.reason else ""
                words = ["machine logs", node.name] if node.machine else ["drain", node.name]
                text = f"{node.name} reports {each.type}{why}."
                yield self._alarm(f"condition/{node.name}/{each.type}", WARNING, text, *words)
        if node.instance and node.instance.silent:
            text = f"{node.name} is Ready, but its machine {node.instance.silent}."
            yield self._alarm(f"host/{node.name}", WARNING, text, "machine list")

    def _members(self) -> Iterator[Alarm]:
        members, nodes = self.state.members, {node.name for node in self.state.nodes}
        for name in quorum.ailing(members):
            text = f"The etcd member of {name} does not answer."
            words = ["remediate", name] if name in nodes else ["remediate"]
            yield self._alarm(f"etcd-member/{name}", ERROR, text, *words)

    def _etcd_alarms(self) -> Iterator[Alarm]:
        """Even with the API down, which is what CORRUPT does to it."""
        members = self.state.members
        for kind in sorted({kind for member in members for kind in member.alarms}):
            where = some(member.name for member in members if kind in member.alarms)
            refused = "reads and writes" if kind == "CORRUPT" else "writes"
            text = f"etcd has raised {kind} on {where}, and refuses {refused}."
            words = ["defragment"] if kind == "NOSPACE" else ["snapshot list"]
            alarm = self._alarm(f"etcd-alarm/{kind}", CRITICAL, text, *words)
            # It never passes by itself.
            yield alarm.model_copy(update={"wait": timedelta(0)})

    def _pools(self) -> Iterator[Alarm]:
        live = self.checkup.live
        pools = [each.spec for each in live.pools] if live else self.record.spec.pools
        for pool in pools:
            name, cloud = f"pool/{pool.name}", live.pool(pool.name) if live else None
            has = len(self.state.pool(pool.name))
            if cloud and cloud.problem:
                yield self._alarm(name, ERROR, f"Pool {pool.name}: {cloud.problem}")
            elif self.working or (live and live.busy):
                self._undecided.add(name)
            elif has < pool.count and not (cloud and cloud.rolled_by is Roller.OTHER):
                text = f"Pool {pool.name} has {has} of its {count(pool.count, 'machine')}."
                words = ["status"] if live else ["scale", pool.name, str(pool.count)]
                yield self._alarm(name, ERROR, text, *words, slow=bool(live))

    def _cloud(self) -> Iterator[Alarm]:
        if (live := self.checkup.live) is None:
            self._undecided.add("cloud")
        elif live.problem:
            yield self._alarm("cloud", ERROR, live.problem)

    def _certificates(self) -> Iterator[Alarm]:
        """From the last reading, so that one which has locked us out is still named."""
        now, due = self.checkup.at, defaultdict[str, list[tuple[datetime, str]]](list)
        for name, ends in self.expiries.items():
            signs = is_authority(name)
            # A cloud renews its own, and may leave that late.
            notice = timedelta(days=1) if self.is_hosted and not signs else EXPIRES_SOON
            if ends - now < notice:
                due["certificate-authority" if signs else "certificates"] += [(ends, name)]
        for alarm, expiring in due.items():
            ends, name = min(expiring)
            when = f"expires in {span(ends - now)}" if ends > now else f"expired {ago(ends, now)}"
            what = CERTIFICATES.get(name, f"The certificate {name}")
            more = f" {len(expiring)} are due in all." * (len(expiring) > 1)
            yield Alarm(
                id=alarm,
                severity=CRITICAL if ends - now < EXPIRES_VERY_SOON else WARNING,
                text=f"{what} {when}, on {ends:%Y-%m-%d at %H:%M} UTC.{more}",
                next=command(self.record, self._renewal(name)),
            )

    def _renewal(self, certificate: str) -> str:
        if self.is_ours and not is_authority(certificate):
            return "rotate certificates"
        # Importing again replaces the kubeconfig.
        is_given = certificate == "client" and self.record.spec.provider == "imported"
        return "import" if is_given else "status"


def _trouble(node: Node) -> str | None:
    """Worded to follow its name."""
    if node.membership is Membership.JOINING or _is_booting(node):
        return f"has never joined{f': it {node.problem}' if node.problem else ''}"
    if node.machine and node.instance is None:
        return "has vanished: its driver no longer has the machine"
    if node.membership is Membership.JOINED and node.uid is None and node.powered:
        return "has vanished from Kubernetes: its machine is on, but has no Node"
    return node.problem


def _is_booting(node: Node) -> bool:
    """A cloud adds machines by itself, so no operation tells that this one is new."""
    return node.cloud_id is not None and node.uid is None
