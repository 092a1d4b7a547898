import base64
import json

import psutil

from tests.support.histories import raw_histories


def secrets_of(yard, kubeconfig):
    """Each in the forms in which it could leak."""
    key = kubeconfig["users"][0]["user"]["client-key-data"]
    pems = [base64.b64decode(key).decode()]
    pems += [path.read_text() for path in yard.home.path.glob("local/*/pki/*.key")]
    identities = (path.read_text() for path in yard.home.path.glob("local/**/*.pem"))
    pems += [text[text.index("-----BEGIN EC PRIVATE") :] for text in identities]
    return [
        yard.home.token,
        yard.home.master_key,
        key[60:120],
        *(pem.splitlines()[1] for pem in pems),
    ]


def places_that_leak(yard, secrets):
    home = yard.home.path
    places = raw_histories(yard)
    assert any('"ticket":' in text for text in places.values()), "payloads were not decoded"
    files = [*home.rglob("*.log"), *home.glob("*.db*"), *home.glob("units/*.json")]
    places |= {str(path): path.read_bytes().decode("latin-1") for path in files}
    places["output"] = "".join(yard.printed)
    places["arguments"] = json.dumps(
        [psutil.Process(each.pid).cmdline() for each in yard.processes()]
    )
    return leaking(places, secrets)


def leaking(places, secrets):
    return [name for name, text in places.items() if any(secret in text for secret in secrets)]
