facts() {
    echo machine "$(uname -m)"
    for name in phase version staged; do echo "$name" "$(applied $name)"; done
    echo owner "$(cat "$state/owner" 2>/dev/null)"
    for upload in "$state/inbox"/*; do [ ! -e "$upload" ] || echo file "${upload##*/}"; done
    [ ! -e "$state/supplant" ] || echo unsupplanted yes
    addresses
    [ ! -e "$state/owner" ] || return 0
    for path in /var/lib/boatyard/*/owner /etc/kubernetes/kubelet.conf "$etc"/config.yaml \
        "$etc"/config.yaml.d/* $(command -v rke2) $(command -v k3s); do
        [ ! -e "$path" ] || echo foreign "$path"
    done
    # All of it is deleted with the node. A node image may have put images there.
    for path in "$data"/* "$data"/agent/*; do
        case ${path#"$data"/} in lost+found | agent | agent/images) continue ;; esac
        [ ! -e "$path" ] || echo foreign "$path"
    done
}

look_for() { [ -e "$1" ] || echo missing "$1"; }
