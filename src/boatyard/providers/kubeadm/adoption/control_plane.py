"""The control plane's settings, from its static pods, which people edit behind kubeadm's back."""

import json
import re
from dataclasses import dataclass
from typing import Any

from cryptography import x509

from boatyard.errors import Refused
from boatyard.providers.hosts.adoption.adopter import SECRET_NAME, WITH_PASSWORD, Tree
from boatyard.providers.hosts.adoption.looking import Seen
from boatyard.providers.hosts.adoption.units import flags
from boatyard.providers.kubeadm.documents import API_SERVER_DEFAULTS
from boatyard.providers.kubeadm.paths import PKI

MANIFESTS = "/etc/kubernetes/manifests"
PARTS = {
    "kube-apiserver": "apiServer",
    "kube-controller-manager": "controllerManager",
    "kube-scheduler": "scheduler",
    "etcd": "etcd",
}
_KUBECONFIGS = "kubeconfig authentication-kubeconfig authorization-kubeconfig"
# What kubeadm writes by itself. A flag with no value here has one that follows from the cluster.
_USUAL = {
    "kube-apiserver": f"""advertise-address allow-privileged=true authorization-mode=Node,RBAC
        client-ca-file={PKI}/ca.crt enable-admission-plugins=NodeRestriction
        enable-bootstrap-token-auth=true etcd-cafile etcd-certfile etcd-keyfile etcd-servers
        kubelet-client-certificate kubelet-client-key
        kubelet-preferred-address-types=InternalIP,ExternalIP,Hostname proxy-client-cert-file
        proxy-client-key-file requestheader-allowed-names=front-proxy-client
        requestheader-client-ca-file requestheader-extra-headers-prefix=X-Remote-Extra-
        requestheader-group-headers=X-Remote-Group requestheader-username-headers=X-Remote-User
        secure-port=6443 service-account-issuer=https://kubernetes.default.svc.DOMAIN
        service-account-key-file={PKI}/sa.pub service-account-signing-key-file={PKI}/sa.key
        service-cluster-ip-range tls-cert-file={PKI}/apiserver.crt
        tls-private-key-file={PKI}/apiserver.key""",
    "kube-controller-manager": f"""{_KUBECONFIGS} allocate-node-cidrs=true bind-address=127.0.0.1
        client-ca-file cluster-cidr cluster-signing-cert-file={PKI}/ca.crt
        cluster-signing-key-file={PKI}/ca.key controllers=*,bootstrapsigner,tokencleaner
        leader-elect=true requestheader-client-ca-file root-ca-file={PKI}/ca.crt
        service-account-private-key-file={PKI}/sa.key service-cluster-ip-range
        use-service-account-credentials=true""",
    "kube-scheduler": f"{_KUBECONFIGS} bind-address=127.0.0.1 leader-elect=true",
    "etcd": """advertise-client-urls cert-file client-cert-auth=true data-dir=/var/lib/etcd
        experimental-initial-corrupt-check=true experimental-watch-progress-notify-interval=5s
        feature-gates=InitialCorruptCheck=true watch-progress-notify-interval=5s
        initial-advertise-peer-urls initial-cluster initial-cluster-state key-file
        listen-client-urls listen-metrics-urls=http://127.0.0.1:2381
        listen-metrics-urls=http://[::1]:2381 listen-peer-urls name peer-cert-file
        peer-client-cert-auth=true peer-key-file peer-trusted-ca-file snapshot-count=10000
        trusted-ca-file""",
}
USUAL_VOLUMES = re.compile(
    r"ca-certs|k8s-certs|kubeconfig|flexvolume-dir|etcd-(certs|data)|etc-pki.*|.*-ca-certificates"
)
USUAL_REQUESTS = {
    "kube-apiserver": {"cpu": "250m"},
    "kube-controller-manager": {"cpu": "200m"},
    "kube-scheduler": {"cpu": "100m"},
    "etcd": {"cpu": "100m", "memory": "100Mi"},
}


def unusual(component: str, given: list[tuple[str, str]], domain: str) -> dict[str, str]:
    usual = _USUAL[component].replace("DOMAIN", domain).split()
    usual += [f"{name}={value}" for name, value in API_SERVER_DEFAULTS.items()]
    return {n: value for n, value in given if n not in usual and f"{n}={value}" not in usual}


@dataclass(frozen=True)
class StaticPod:
    seen: Seen
    component: str

    @property
    def spec(self) -> Tree:
        self.seen.needs(path := f"{MANIFESTS}/{self.component}.yaml")
        match self.seen.mapping(path):
            case {"spec": {"containers": [{}, *_]} as spec}:
                return dict(spec)
        raise Refused(f"{path} on host {self.seen.name} is no pod. Mend it.")

    @property
    def container(self) -> Tree:
        container: Tree = self.spec["containers"][0]
        return container

    @property
    def flags(self) -> list[tuple[str, str]]:
        words = [*self.container.get("command", ()), *self.container.get("args", ())]
        return flags([str(word).replace("$$", "$") for word in words])

    @property
    def volumes(self) -> list[Tree]:
        paths = {v["name"]: v.get("hostPath", {}).get("path") for v in self.spec.get("volumes", ())}
        return [
            {
                "name": mount["name"],
                "hostPath": paths.get(mount["name"]),
                "mountPath": mount["mountPath"],
                "readOnly": mount.get("readOnly", False),
            }
            for mount in self.container.get("volumeMounts", ())
            if not USUAL_VOLUMES.fullmatch(mount["name"])
        ]

    @property
    def extras(self) -> Tree:
        """What only a patch can say."""
        found = {"env": self.container.get("env"), "resources": self.container.get("resources")}
        usual: list[Any] = [None, [], {}, {"requests": USUAL_REQUESTS[self.component]}]
        return {name: value for name, value in found.items() if value not in usual}

    @property
    def patch(self) -> Tree | None:
        """None if it would show a secret: kubeadm copies a proxy's password into these."""
        for each in self.extras.get("env", ()):
            if SECRET_NAME.search(each["name"]) or WITH_PASSWORD.search(str(each.get("value"))):
                return None
        text = json.dumps({"spec": {"containers": [{"name": self.component} | self.extras]}})
        return {"target": self.component, "patch": text} if self.extras else None


def certificate_names(seen: Seen) -> set[str]:
    """Of the API server, without those that kubeadm adds for the host and the Service."""
    certificate = x509.load_pem_x509_certificate(seen.needs(f"{PKI}/apiserver.crt").encode())
    names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    found = {str(each.value) for each in names}
    usual = re.compile(r"kubernetes(\.default(\.svc(\..*)?)?)?|localhost|127\.0\.0\.1|::1")
    return {name for name in found if not (usual.fullmatch(name) or seen.wiring.has(name))}
