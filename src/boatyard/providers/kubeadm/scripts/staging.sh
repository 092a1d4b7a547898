# Puts a version's programs and images on the host, beside those that run.

# receive SUM KIND NAME
receive() {
    upload=$state/inbox/$1
    [ -e "$upload" ] || [ ! -e "$state/staged/$1" ] || return 0
    # Where it is there, OpenSSL is five times as fast.
    actual=$(openssl dgst -sha256 -r "$upload" 2>/dev/null || sha256sum "$upload")
    if [ "${actual%% *}" != "$1" ]; then
        rm -f "$upload"
        fail "The file $3 has a bad checksum: ${actual%% *}, not $1."
    fi
    if [ "$2" = image ]; then
        containers images import "$upload" >/dev/null || fail "The image $3 cannot be imported."
    else
        rm -rf "${store:?}/$1"
        mkdir -p "$store/$1"
        if [ "$2" = archive ]; then
            tar --no-same-owner -xzf "$upload" -C "$store/$1" || fail "$3 cannot be unpacked."
        else
            chmod 755 "$upload"
            mv "$upload" "$store/$1/program"
        fi
    fi
    touch "$state/staged/$1"
    rm -f "$upload"
}

beside() {
    "$@" &
    running="$running $!"
}

gather() {
    failed=
    for pid in $running; do wait "$pid" || failed=yes; done
    running=
    [ -z "$failed" ]
}

# offer NAME SUM: this version's NAME is what was received as SUM.
offer() {
    mkdir -p "$store/v$version"
    ln -sfn "../$2" "$store/v$version/$1"
}

# pull_images CONFIG UNUSED: what kubeadm needs and the source did not bring.
pull_images() {
    write "$state/images.yaml" 600 "$1"
    # An adopted host has its own until its first upgrade.
    lister=$store/v$version/kubeadm/program
    [ -x "$lister" ] || lister=kubeadm
    wanted=$("$lister" config images list --config "$state/images.yaml")
    present=$(containers images list --quiet)
    crictl=$store/v$version/crictl/crictl
    for image in $wanted; do
        name=${image##*/}
        case " $2 " in *" ${name%%:*} "*) continue ;; esac
        if printf '%s\n' "$present" | grep -qxF "$image"; then
            continue
        elif [ -x "$crictl" ]; then
            beside pull "$crictl" --runtime-endpoint unix:///run/containerd/containerd.sock pull
        else
            beside pull containers images pull --hosts-dir /etc/containerd/certs.d
        fi
    done
    gather
}

# Around the staging of images for a running node, so that `collected` knows which to look for.
count_images() { before=$(containers images list --quiet); }

await_use() {
    containers images list --quiet | grep -vxF "$before" | grep -v ^sha256: >>"$state/awaited" || :
}

pull() {
    use_proxy
    "$@" "$image" >/dev/null ||
        fail "The image $image is not in the source, and cannot be pulled."
}

# Once the node runs this version, nothing else is needed.
prune() {
    rm -f "$state/awaited"
    for folder in "$store"/v*; do [ "$folder" = "$store/v$version" ] || rm -rf "$folder"; done
    used=$(readlink "$store/v$version"/*)
    for folder in "$store"/*; do
        sum=${folder##*/}
        case "v$version $used" in *"$sum"*) continue ;; esac
        rm -f "$state/staged/$sum"
        rm -rf "$folder"
    done
}
