"""Clusters as Rancher, K3s's installer and plain kubeadm leave them."""

import json

from boatyard.providers.rancher.keys import AUTHORITIES
from tests.adoption.harbour import authority

RKE2, K3S, KUBEADM = "1.33.4+rke2r1", "1.33.4+k3s1", "1.33.4"
PIN = "K10" + "ab" * 32
TOKEN, AGENT_TOKEN = "the-servers-own-token", "the-agents-own-token"
S3_SECRET, REGISTRY_PASSWORD = "a-secret-of-the-bucket", "a-password-of-the-registry"
DATA = "/var/lib/rancher/rke2"
DROP_IN = "/etc/rancher/rke2/config.yaml.d/50-rancher.yaml"
RANCHERS_VARIABLES = f"{DATA}/system-agent-installer/rke2-sa.env"
SNAPSHOTS = f"{DATA}/server/db/snapshots"
WEBHOOK = f"{DATA}/kube-api-authn-webhook.yaml"
RESERVED = [
    {"key": "node-role.kubernetes.io/control-plane", "effect": "NoSchedule"},
    {"key": "node-role.kubernetes.io/etcd", "effect": "NoExecute"},
]
CHARTS = """apiVersion: helm.cattle.io/v1
kind: HelmChartConfig
metadata: {name: rke2-calico, namespace: kube-system}
spec: {valuesContent: '{"installation": {"calicoNetwork": {"mtu": 1400}}}'}
"""
K3S_UNIT = """[Service]
EnvironmentFile=-/etc/default/%N
EnvironmentFile=-/etc/systemd/system/{unit}.service.env
ExecStart=/usr/local/bin/k3s \\
    {role} \\
{flags}

"""
KUBELET_DROP_IN = """[Service]
Environment="KUBELET_CONFIG_ARGS=--config=/var/lib/kubelet/config.yaml"
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
EnvironmentFile=-/etc/default/kubelet
CPUAccounting=true
ExecStart=
ExecStart=/usr/bin/kubelet $KUBELET_CONFIG_ARGS $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
"""
KUBELET = """apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication:
  anonymous: {enabled: false}
  webhook: {cacheTTL: 0s, enabled: true}
  x509: {clientCAFile: /etc/kubernetes/pki/ca.crt}
authorization: {mode: Webhook, webhook: {cacheAuthorizedTTL: 0s}}
cgroupDriver: systemd
clusterDNS: [10.96.0.10]
clusterDomain: cluster.local
containerRuntimeEndpoint: ""
failSwapOn: false
healthzBindAddress: 127.0.0.1
healthzPort: 10248
logging: {flushFrequency: 0, options: {json: {infoBufferSize: "0"}}, verbosity: 0}
maxPods: 200
memorySwap: {}
rotateCertificates: true
staticPodPath: /etc/kubernetes/manifests
"""
CONTAINERD = """version = 2
root = "/var/lib/containerd"
[plugins."io.containerd.grpc.v1.cri".cni]
bin_dir = "/usr/lib/cni"
"""


def _server(harbour, host, data, agent_token):
    for name in AUTHORITIES:
        for kind, pem in zip(("crt", "key"), authority(name), strict=True):
            host.write(f"{data}/server/tls/{name}.{kind}", pem)
    host.write(f"{data}/server/token", f"{PIN}::server:{TOKEN}\n")
    if agent_token:
        host.write(f"{data}/server/agent-token", f"{PIN}::node:{agent_token}\n")
    host.write(f"{data}/server/db/etcd/member/snap/db", "")
    harbour.members.append(host.name)
    harbour.client_ca = authority("client-ca")[0]


def rancher(harbour):
    server, worker = harbour.host("prod-cp-x7k2p"), harbour.host("prod-gpu-m9qzt")
    shared = {"protect-kernel-defaults": False, "kubelet-arg": ["max-pods=200"]}
    shared["private-registry"] = "/etc/rancher/rke2/registries.yaml"
    own = {
        server: {
            "token": TOKEN,
            "agent-token": AGENT_TOKEN,
            "cni": "calico",
            "tls-san": ["api.example.com"],
            "disable": ["rke2-ingress-nginx"],
            "etcd-snapshot-retention": 5,
            "etcd-s3-secret-key": S3_SECRET,
            "kube-apiserver-arg": [
                "anonymous-auth=false",
                f"authentication-token-webhook-config-file={WEBHOOK}",
            ],
            "kube-scheduler-arg": ["secure-port=10259", f"cert-dir={DATA}/server/tls/scheduler"],
            "node-external-ip": ["203.0.113.7"],
        },
        worker: {"token": AGENT_TOKEN, "server": f"https://{server.address}:9345"},
    }
    auth = {"username": "ci", "password": REGISTRY_PASSWORD, "auth": "", "identity_token": ""}
    registries = {
        "mirrors": {"docker.io": {"endpoint": ["https://mirror.example.com"], "rewrite": None}},
        "configs": {"mirror.example.com": {"auth": auth, "tls": {"insecure_skip_verify": False}}},
    }
    for host, role in ((server, "server"), (worker, "agent")):
        labels = {"cattle.io/os": "linux", "rke.cattle.io/machine": host.id}
        listed = {"node-label": [f"{key}={value}" for key, value in labels.items()]}
        host.write(DROP_IN, json.dumps(shared | own[host] | listed))
        host.write("/etc/rancher/rke2/registries.yaml", json.dumps(registries))
        host.write("/etc/rancher/node/password", f"password-of-{host.name}\n")
        variables = "/usr/local/lib/systemd/system/%N.env"
        unit = f"[Service]\nEnvironmentFile=-{variables}\nExecStart=/usr/local/bin/rke2 {role}\n"
        host.runs(f"rke2-{role}", f"{unit}EnvironmentFile=-{RANCHERS_VARIABLES}\n")
        host.write(variables.replace("%N", f"rke2-{role}"), "HOME=/root\nGOGC=50\n")
        host.write(RANCHERS_VARIABLES, "HTTPS_PROXY=http://proxy.example.com:3128\n")
        host.runs("rancher-system-agent", state="inactive", boots="disabled")
        taints = RESERVED if host is server else [{"key": "gpu", "effect": "NoSchedule"}]
        harbour.register(host, RKE2, labels, taints)
    _server(harbour, server, DATA, AGENT_TOKEN)
    server.write(WEBHOOK, "kind: Config\n")
    server.write(f"{DATA}/server/manifests/rancher/managed-chart-config.yaml", CHARTS)
    server.write(f"{SNAPSHOTS}/etcd-snapshot-{server.name}-1700000000", "etcd as it was")
    harbour.deploy("cattle-cluster-agent", replicas=0)
    return server, worker


def k3s(harbour, version=K3S):
    server, worker = harbour.host("pi1"), harbour.host("pi2")
    flags = "".join(f"\t'{each}' \\\n" for each in ("--cluster-init", "--disable", "traefik"))
    server.runs("k3s", K3S_UNIT.format(unit="k3s", role="server", flags=flags))
    worker.runs("k3s-agent", K3S_UNIT.format(unit="k3s-agent", role="agent", flags=""))
    joining = f"K3S_TOKEN='{TOKEN}'\nK3S_URL='https://{server.address}:6443'\n"
    worker.write("/etc/systemd/system/k3s-agent.service.env", joining)
    _server(harbour, server, "/var/lib/rancher/k3s", None)
    for host in (server, worker):
        host.write("/etc/rancher/node/password", f"password-of-{host.name}\n")
        harbour.register(host, version)
    return server, worker


def static_pod(name, *flags, mounts=None):
    mounts = {"k8s-certs": "/etc/kubernetes/pki"} | (mounts or {})
    container = {"name": name, "command": [name, *flags]}
    container["volumeMounts"] = [{"name": n, "mountPath": path} for n, path in mounts.items()]
    volumes = [{"name": name, "hostPath": {"path": path}} for name, path in mounts.items()]
    return json.dumps({"kind": "Pod", "spec": {"containers": [container], "volumes": volumes}})


def kubeadm(harbour):
    server, worker = harbour.host("master.example.com"), harbour.host("node-a")
    drop_in = {"/usr/local/lib/systemd/system/kubelet.service.d/10-kubeadm.conf": KUBELET_DROP_IN}
    proxy = '[Service]\nEnvironment="HTTPS_PROXY=http://proxy.example.com:3128"\n'
    for host in (server, worker):
        host.runs("kubelet", "[Service]\nExecStart=/usr/bin/kubelet\n", drop_in)
        own = {"/etc/systemd/system/containerd.service.d/http-proxy.conf": proxy}
        host.runs("containerd", "[Service]\nExecStart=/usr/bin/containerd\n", own)
        host.write("/var/lib/kubelet/config.yaml", KUBELET)
        socket = "--container-runtime-endpoint=unix:///var/run/containerd/containerd.sock"
        host.write("/var/lib/kubelet/kubeadm-flags.env", f'KUBELET_KUBEADM_ARGS="{socket} --v=2"\n')
        host.write("/etc/containerd/config.toml", CONTAINERD)
        for program in ("kubeadm", "ctr", "nft"):
            host.write(f"/usr/local/sbin/{program}", "#!/bin/sh\n").chmod(0o755)
        harbour.register(host, KUBEADM, taints=RESERVED[:1] * (host is server))
    worker.write("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--image-gc-low-threshold=60\n")
    for name in ("ca", "front-proxy-ca", "etcd/ca", "sa"):
        for kind, pem in zip(
            ("pub" if name == "sa" else "crt", "key"), authority(name), strict=True
        ):
            server.write(f"/etc/kubernetes/pki/{name}.{kind}", pem)
    names = ("kubernetes.default", server.name, "api.example.com")
    server.write("/etc/kubernetes/pki/apiserver.crt", authority("apiserver", *names)[0])
    pods = {
        "kube-apiserver": static_pod(
            "kube-apiserver",
            *(f"--advertise-address={server.address}", "--authorization-mode=Node,RBAC"),
            "--oidc-client-id=edited-in-place",
            mounts={"audit": "/var/log/audit"},
        ),
        "kube-controller-manager": static_pod("manager", "--cluster-name=kubernetes"),
        "kube-scheduler": static_pod("kube-scheduler", "--bind-address=0.0.0.0"),
        "etcd": static_pod("etcd", "--data-dir=/var/lib/etcd", f"--name={server.name}"),
    }
    for name, text in pods.items():
        server.write(f"/etc/kubernetes/manifests/{name}.yaml", text)
    stored = {"kubernetesVersion": f"v{KUBEADM}", "certificatesDir": "/etc/kubernetes/pki"}
    stored["networking"] = {"podSubnet": "10.32.0.0/16", "serviceSubnet": "10.96.0.0/12"}
    harbour.objects["/api/v1/namespaces/kube-system/configmaps/kubeadm-config"] = {
        "data": {"ClusterConfiguration": json.dumps(stored)}
    }
    harbour.objects["/apis/apps/v1/namespaces/kube-system/deployments/coredns"] = {"kind": "Any"}
    harbour.members, harbour.client_ca = [server.name], authority("ca")[0]
    return server, worker
