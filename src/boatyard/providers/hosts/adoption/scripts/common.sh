# What adoption and release do on a host of any distribution.

export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C
folder=/var/lib/boatyard

first_line() { head -n 1 "$1" 2>/dev/null || :; }
property() { systemctl show --property "$2" --value "$1" 2>/dev/null || :; }

# One that is only enabled comes back with the next boot.
is_alive() {
    case "$(property "$1" ActiveState) $(property "$1" UnitFileState)" in
    active* | activating* | reloading* | *' enabled') return 0 ;;
    esac
    return 1
}

# tenure AGENT...
tenure() {
    printf 'deed %s\n' "$(first_line "$folder/deed")"
    for unit; do if is_alive "$unit"; then echo agent "$unit"; fi; done
}

# sign SEEN DEED: replaces only what was seen, and prints what is there afterwards.
sign() {
    mkdir -p "$folder"
    exec 9<"$folder"
    flock 9
    if [ "$(first_line "$folder/deed")" = "$1" ]; then
        write "$folder/deed" 644 "$2"
        sync "$folder/deed"
    fi
    first_line "$folder/deed"
}

# reown STATE OWNER. From here on, no script of an earlier owner changes or resets the node.
reown() { write "$1/owner" 644 "$2"; }
