# What the scripts of every distribution share. Each sets $state to its own folder on the host.

fail() {
    printf '%s\n' "$*" >&2
    exit 1
}

has() { command -v "$1" >/dev/null; }
active() { systemctl is-active --quiet "$1"; }
now() { cut -d . -f 1 /proc/uptime; }
answers() { curl --silent --fail --globoff --max-time 5 --output /dev/null "$@"; }

applied() { cat "$state/applied/$1" 2>/dev/null || :; }
differs() { [ "$(applied "$1")" != "$2" ]; }
note() { write "$state/applied/$1" 644 "$2"; }

# write PATH MODE TEXT. Through cat, which says why a write failed, as the shell does not.
write() {
    [ -d "${1%/*}" ] || mkdir -p "${1%/*}"
    printf %s "$3" | (umask 077 && cat >"${1%/*}/.boatyard-new")
    chmod "$2" "${1%/*}/.boatyard-new"
    mv -f "${1%/*}/.boatyard-new" "$1"
}

# On an adopted host, once: the old manager's files give way to ours.
supplant() { [ ! -e "$state/supplant" ] || sh -e "$state/supplant"; }

# Before we first write a file that is outside our folders.
borrow() {
    ! grep -qxF "$1" "$state/ledger" || return 0
    if [ -e "$1" ] || [ -L "$1" ]; then
        mkdir -p "$state/found/files${1%/*}"
        cp -aT "$1" "$state/found/files$1"
    fi
    printf '%s\n' "$1" >>"$state/ledger"
}

# configure PATH MODE TEXT
configure() {
    borrow "$1"
    write "$@"
}

# need PROGRAM RPM. Debian names each package as its program.
need() {
    ! has "$1" || return 0
    (
        use_proxy
        if has apt-get; then
            echo "$1" >>"$state/found/lacked"
            apt-get -qq update || :
            DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 \
                install --no-install-recommends "$1"
        else
            echo "$2" >>"$state/found/lacked"
            if has dnf; then dnf -qy install "$2"; else zypper -qn install "$2"; fi
        fi
    ) >&2 && has "$1" ||
        fail "The host lacks $1, and it cannot be installed. Put it in the image, or in preInstall."
}

give_back_files() {
    while read -r path; do
        rm -f "$path" "$path.boatyard-new"
        if [ -e "$state/found/files$path" ] || [ -L "$state/found/files$path" ]; then
            cp -a "$state/found/files$path" "$path"
        fi
    done <"$state/ledger"
    [ -e "$state/found/lacked" ] || return 0
    # Not through the package manager, which would take whatever has come to depend on them.
    for package in $(sort -u "$state/found/lacked"); do
        if has dpkg; then dpkg --purge "$package" || :; else rpm --erase "$package" || :; fi
    done >/dev/null 2>&1
}

stop_virtual_ip() {
    systemctl disable --quiet --now boatyard-vip 2>/dev/null || :
    # A keepalived that was killed leaves the address behind.
    held=$(sed -n 2p "$state/found/network")
    ip -o address show | while read -r _ link _ range _; do
        [ "${range%/*}" != "$held" ] || ip address delete "$range" dev "$link"
    done
}

surroundings() {
    if [ "$(wc -l </proc/swaps)" -gt 1 ] ||
        awk '$1 !~ /^#/ && $3 == "swap" && $4 !~ /noauto/' /etc/fstab 2>/dev/null | grep -q .; then
        echo swap yes
    fi
    for program; do has "$program" || echo lacks "$program"; done
    if active firewalld; then echo firewall firewalld; fi
    if ufw status 2>/dev/null | grep -q 'Status: active'; then echo firewall ufw; fi
    [ "$(cat /sys/fs/selinux/enforce 2>/dev/null)" != 1 ] || echo selinux yes
}

# A machine that has the address accepts the connection or refuses it, and does so at once.
try_address() {
    has curl || return 0
    status=0
    curl --silent --globoff --connect-timeout 0.3 --max-time 1 --output /dev/null "http://$2" ||
        status=$?
    if [ $status != 28 ] && ip neighbour show "$1" | grep -q lladdr; then echo taken yes; fi
}

addresses() {
    ip -o address show scope global | awk '{print "address", $2, $4}'
    { ip -4 route show default; ip -6 route show default; } 2>/dev/null |
        sed -n 's/.* dev \([^ ]*\).*/default \1/p'
}

refuse_other_machines() {
    case " $* " in *" $(uname -m) "*) ;; *) fail "There are no programs for $(uname -m)." ;; esac
}

# if_active UNIT COMMAND...
if_active() {
    active "$1" || return 0
    shift
    "$@"
}

# download URL SUM FILE, for a machine that nobody logs in to.
download() {
    [ -d "${3%/*}" ] || mkdir -p "${3%/*}"
    (use_proxy && curl --silent --show-error --fail --location --retry 5 --output "$3" "$1") ||
        fail "$1 cannot be downloaded."
    verify "$3" "$2" "$1"
}

# verify FILE SUM NAME
verify() {
    # Where it is there, OpenSSL is five times as fast.
    actual=$(openssl dgst -sha256 -r "$1" 2>/dev/null || sha256sum "$1")
    [ "${actual%% *}" = "$2" ] || fail "The file $3 has a bad checksum: ${actual%% *}, not $2."
}
