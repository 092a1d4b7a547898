# Takes the old manager's files out of the way, just before a node first gets ours. It is written
# at the adoption, as $state/supplant, and copies all that it touches to $state/supplanted.

changed() {
    fail "$1 has changed since the cluster was adopted, and that would be lost. Undo the change," \
        "or put it in the spec and run \`mkdir $state/supplanted\` on the host."
}

# It would write its files again. A plan looks for one only on the servers.
no_agent() {
    for unit; do
        ! is_alive "$unit" ||
            fail "The old manager's agent $unit is back. Turn it off with \`systemctl disable --now\`."
    done
}

has_begun() { [ -d "$state/supplanted" ]; }

# unchanged PATH SUM
unchanged() {
    has_begun || [ "$(sha256sum <"$1" | cut -d ' ' -f 1)" = "$2" ] || changed "$1"
}

# nothing_new FOLDER KNOWN...
nothing_new() {
    ! has_begun || return 0
    top=$1
    shift
    for path in "$top"/*; do
        case ${path##*/} in *boatyard*) continue ;; *.yaml | *.yml | *.conf) ;; *) continue ;; esac
        printf '%s\n' "$@" | grep -qxF "$path" || changed "$path"
    done
}

begin() { mkdir -p "$state/supplanted"; }

keep_copy() {
    [ -e "$1" ] && [ ! -e "$state/supplanted$1" ] || return 0
    mkdir -p "$state/supplanted${1%/*}"
    cp -pL "$1" "$state/supplanted$1"
}

set_aside() {
    keep_copy "$1"
    rm -f "$1"
}

# replace PATH TEXT
replace() {
    keep_copy "$1"
    write "$1" 644 "$2"
}

# lead PATH PROGRAM: our units name PATH, where an upgrade puts the program.
lead() { [ "$1" -ef "$2" ] || { keep_copy "$1" && ln -sfn "$2" "$1"; }; }

finish() {
    systemctl daemon-reload
    rm "$state/supplant"
}
