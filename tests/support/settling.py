import json
import sqlite3
from contextlib import closing

from tests.support.waiting import until


def settle(cluster):
    """As Boatyard does after its restore."""
    yard, name = cluster.yard, f"settle-{cluster.name}"
    given = f"--input={json.dumps({'cluster': cluster.name, 'queue': True})}"
    yard.temporal("workflow", "execute", "--type=settle", "-t", "boatyard", "-w", name, given)
    return cluster.json("history")[-1]


def settle_a_surge(cluster):
    """Of a replacement that ended with no chance to undo it."""
    held = f"drain {cluster.worker(1)}"
    roll = cluster.start_held(held, "roll", "--replace", "--pool", "workers")
    cluster.yard.temporal("workflow", "terminate", "-w", roll["workflowId"])
    until(lambda: not cluster.status()["operations"], "the roll to be closed")
    cluster.world.clear(held)
    assert cluster.worker(2) in cluster.world.read()["machines"]
    return settle(cluster)


def forget_machine(cluster, name):
    """Takes all that the store has on it, as a backup from before its making would."""
    with closing(sqlite3.connect(cluster.yard.home.path / "boatyard.db", 60)) as db, db:
        ((made,),) = db.execute("DELETE FROM machines WHERE name = ? RETURNING id", [name])
        db.execute("DELETE FROM claims WHERE instance_id = ?", [made])
        db.execute("DELETE FROM secrets WHERE name LIKE ?", [f"vm/{made}/%"])
