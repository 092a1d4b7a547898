import base64
import gzip
import json
import os
import subprocess
from dataclasses import replace

import pytest
import yaml
from pydantic import ValidationError

from boatyard.bootstrap import fitted, render, script
from boatyard.errors import BadInput, Refused
from boatyard.machines.vm.access import new_key
from boatyard.model.bootstrap import Administrator, Bootstrap, File
from boatyard.spec.bootstrap import BootstrapSettings, Format, Rendering
from tests.bootstrap.judges import cloud_init_complaints, ignition_complaints
from tests.vm.guests import content_of

KEY = new_key()
AWKWARD = 'it\'s $(not) `run`\n---\nEND_\n\t"no": \x7f\\ \n\n'
FILES = [
    File("/etc/a b/it's $x", AWKWARD, 0o640),
    File("/etc/bytes", bytes(range(256))),
    File("/etc/words", "na\u00efve \U0001f6a2\u2028" * 50, 0o755),
    File("/etc/empty", ""),
]
DATA = Bootstrap(
    files=FILES,
    packages=["qemu-guest-agent"],
    scripts=["echo one", "echo two"],
    hostname="no",
    administrator=Administrator("boatyard", KEY.public),
    host_key=KEY,
)
CLOUD_CONFIG = """\
#cloud-config
package_update: yes
packages: [jq, qemu-guest-agent]
users: [{name: ann}]
write_files: [{path: /etc/motd, content: hello, permissions: '0644'}]
runcmd: [echo mine]
ntp: {servers: [time.example.com]}
"""
IGNITION = {
    "ignition": {"version": "3.3.0", "timeouts": {"httpTotal": 9}},
    "storage": {"files": [{"path": "/etc/motd", "contents": {"source": "data:;base64,aGk="}}]},
    "systemd": {"units": [{"name": "zincati.service", "mask": True}]},
    "passwd": {"users": [{"name": "core"}]},
}
BUTANE = "variant: fcos\nversion: 1.4.0\nstorage:\n  files:\n    - path: /etc/motd\n"


def rendered(form, extra=None, data=DATA):
    extra = json.dumps(extra) if isinstance(extra, dict) else extra
    return render(data, Rendering(format=form, extra=extra))


def ignition(**parts):
    return {"ignition": {"version": "3.0.0"}} | parts


def test_a_pool_is_offered_only_the_formats_that_an_image_reads():
    offered = BootstrapSettings.model_json_schema()["properties"]["format"]
    assert offered.get("enum") == ["cloud-init", "ignition"]
    assert BootstrapSettings(format="Ignition").format is Format.IGNITION
    with pytest.raises(ValidationError, match="format"):
        BootstrapSettings(format="script")


@pytest.mark.slow
async def test_the_real_cloud_init_accepts_it_and_not_a_misspelt_key():
    assert not cloud_init_complaints(await rendered("cloud-init", CLOUD_CONFIG))
    as_root = replace(DATA, administrator=Administrator("root", KEY.public))
    assert not cloud_init_complaints(await rendered("cloud-init", "#!/bin/sh\n:", as_root))
    assert "runcmb" in cloud_init_complaints(
        await rendered("cloud-init", "#cloud-config\nruncmb: 1")
    )


@pytest.mark.slow
async def test_the_real_ignition_accepts_it_and_not_a_relative_path():
    for extra in (None, IGNITION, "#!/bin/sh\n:"):
        assert not ignition_complaints(await rendered("ignition", extra))
    assert not ignition_complaints(await rendered("ignition", data=Bootstrap()))
    wrong = ignition(storage={"files": [{"path": "motd"}]})
    assert "not absolute" in ignition_complaints(await rendered("ignition", wrong))


async def test_a_cloud_config_keeps_every_byte_and_all_of_the_users_data():
    text = await rendered("cloud-init", CLOUD_CONFIG)
    tree = yaml.safe_load(text)
    files = {each["path"]: each for each in tree["write_files"]}
    for file in FILES:
        entry = files[file.path]
        content = entry["content"].encode()
        assert (base64.b64decode(content) if "encoding" in entry else content) == file.data
        assert int(entry["permissions"], 8) == file.mode
    assert text.startswith("#cloud-config\n")
    assert (tree["hostname"], tree["package_update"]) == ("no", True)
    assert tree["packages"] == ["jq", "qemu-guest-agent"]
    assert [each["name"] for each in tree["users"]] == ["ann", "boatyard"]
    assert tree["runcmd"] == ["echo mine", ["sh", script.RUNNER]]
    assert (files["/etc/motd"]["content"], tree["ntp"]) == (
        "hello",
        {"servers": ["time.example.com"]},
    )
    assert yaml.safe_load(await rendered("cloud-init"))["users"][0] == "default"


async def test_cloud_init_reads_each_of_the_users_words_as_it_would_have_unmerged():
    words = "y N yes off 1e3 12e345 1e-3 1.0e3 .5e3 1.0e+3 1.10 0644 08 1_000 -_ -_1 1:30 0x1F ~"
    extra = "#cloud-config\nwords:\n" + "".join(f"- {w}\n- '{w}'\n" for w in words.split())
    tree = yaml.safe_load(await rendered("cloud-init", extra))
    assert repr(tree["words"]) == repr(yaml.safe_load(extra)["words"])


async def test_ignition_keeps_every_byte_and_all_of_the_users_data():
    tree = json.loads(await rendered("ignition", IGNITION))
    files = {each["path"]: each for each in tree["storage"]["files"]}
    for file in FILES:
        assert (content_of(files[file.path]), files[file.path]["mode"]) == (file.data, file.mode)
    assert content_of(files["/etc/motd"]) == b"hi"
    assert tree["ignition"] == IGNITION["ignition"]
    assert [each["name"] for each in tree["passwd"]["users"]] == ["core", "boatyard"]
    assert len(tree["systemd"]["units"]) == 2
    newer = {"ignition": {"version": "3.10.0"}}
    assert json.loads(await rendered("ignition", newer))["ignition"] == newer["ignition"]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(script, "FOLDER", str(tmp_path / "steps"))
    monkeypatch.setattr(script, "RUNNER", str(tmp_path / "steps/run"))
    monkeypatch.setattr(script, "EXTRA", str(tmp_path / "steps/extra"))
    return lambda text: subprocess.run(["sh"], input=text, text=True, capture_output=True)


async def test_a_script_writes_every_byte_and_runs_its_steps_in_order(run, tmp_path):
    files = [replace(each, path=f"{tmp_path}{each.path}") for each in FILES]
    data = Bootstrap(files=files, scripts=["cat; echo one", "echo two"])
    text = await rendered("script", "#!/bin/sh\r\necho mine\r\n", data)
    assert run(text[: text.rindex("mkdir")]).returncode
    assert not list(tmp_path.iterdir()), "one that is cut short does nothing"
    assert run(text).stdout == "mine\none\ntwo\n"
    for file in files:
        path = tmp_path / file.path
        assert (path.read_bytes(), path.stat().st_mode & 0o777) == (file.data, file.mode)
    assert not (tmp_path / "steps").exists()


async def test_the_first_step_to_fail_ends_the_rest(run):
    done = run(await rendered("script", data=Bootstrap(scripts=["false\necho one", "echo two"])))
    assert (done.returncode, done.stdout) == (1, "")


BOMB = "#cloud-config\na0: &a0 [1]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(9)
)


@pytest.mark.parametrize(
    ("form", "extra", "words"),
    [
        ("cloud-init", "#cloud-config\nhostname: mine", "sets hostname"),
        ("cloud-init", "#cloud-config\nssh_keys: {ed25519_private: x}", "ssh_keys.ed25519_private"),
        ("cloud-init", "#cloud-config\nusers: [boatyard]", "the user boatyard"),
        ("cloud-init", "#cloud-config\nwrite_files: [{path: /etc/bytes}]", "the file /etc/bytes"),
        ("cloud-init", "#cloud-config\nruncmd: reboot", "make runcmd a list"),
        ("cloud-init", "#cloud-config\nruncmd: []\nruncmd: [hunter2]", "at its line 3"),
        ("cloud-init", "#cloud-config\na: !!bool hunter2", "cannot be read"),
        ("cloud-init", "#cloud-config\n- a", "not a mapping"),
        ("cloud-init", "## template: jinja\n#cloud-config\n", "does not suit"),
        ("cloud-init", "runcmd: [a]", "begins with #cloud-config"),
        pytest.param("cloud-init", BOMB, "holds too much", id="aliases"),
        ("cloud-init", "#cloud-config\na: &a [*a]", "nests too deeply"),
        ("script", "#cloud-config\n", "does not suit"),
        ("ignition", "#cloud-config\nruncmd: []", "does not suit"),
        ("ignition", '{"ignition": {}, "ignition": {}}', "given twice"),
        ("ignition", {"ignition": {"version": "2.3.0"}}, "version of 3"),
        ("ignition", {"ignition": {"config": {"replace": {"source": "x"}}}}, "would drop"),
        ("ignition", ignition(storage={"links": [{"path": "/etc/hostname"}]}), "/etc/hostname"),
        ("ignition", ignition(passwd={"users": [{"name": "boatyard"}]}), "the user boatyard"),
        ("ignition", ignition(storage=[]), "make storage a mapping"),
    ],
)
async def test_extra_data_that_cannot_be_merged_whole_is_refused(form, extra, words):
    with pytest.raises(BadInput, match=words) as refusal:
        await rendered(form, extra)
    assert "hunter2" not in str(refusal.value)


async def test_butane_goes_through_the_program_on_the_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refused, match="`butane` is not on"):
        await rendered("ignition", BUTANE)
    program, asked = tmp_path / "butane", tmp_path / "asked"
    program.write_text(f"#!/bin/sh\n(echo $@; /bin/cat) >{asked}; echo '{json.dumps(IGNITION)}'")
    program.chmod(0o755)
    assert await rendered("ignition", BUTANE) == await rendered("ignition", IGNITION)
    assert asked.read_text() == f"--strict\n{BUTANE}"
    program.write_text("#!/bin/sh\necho unused key fiels >&2; exit 1")
    with pytest.raises(BadInput, match="unused key fiels"):
        await rendered("ignition", BUTANE)


def test_data_is_compressed_only_where_it_must_and_may_be():
    text, form = "#cloud-config\n" + "#" * 2000, Format.CLOUD_INIT
    assert fitted(text, form, len(text), may_compress=True) == text.encode()
    assert gzip.decompress(fitted(text, form, 100, may_compress=True)) == text.encode()
    for other, may_compress in ((form, False), (Format.IGNITION, True)):
        with pytest.raises(BadInput, match="2014 bytes, and the limit is 100"):
            fitted(text, other, 100, may_compress=may_compress)
    with pytest.raises(BadInput, match="when compressed"):
        fitted(os.urandom(200).hex(), form, 100, may_compress=True)
