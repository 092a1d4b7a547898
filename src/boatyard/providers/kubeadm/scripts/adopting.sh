# Takes a host whose node runs already. All of that node counts as ours, so a reset removes it.

claim_running() {
    [ ! -e "$state/owner" ] || return 0
    mkdir -p "$state/found/files" "$state/staged" "$state/inbox"
    chmod 700 "$state"
    : >"$state/ledger"
    remember_host
    for list in links routes tables; do : >"$state/found/$list"; done
    {
        # A package may own these.
        find -H /etc/containerd /opt/cni 2>/dev/null || :
        for folder in $folders; do [ ! -L "$folder" ] || echo "$folder"; done
    } >"$state/found/paths"
    note disks noted
    borrow /etc/systemd/system/containerd.service
    write "$state/owner" 644 "$owner"
}
