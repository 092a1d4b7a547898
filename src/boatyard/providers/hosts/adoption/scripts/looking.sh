# Reads a host, and changes nothing.

identify() {
    echo machine "$(uname -m)"
    echo name "$(uname -n)"
    printf 'id %s\nmark %s\n' "$(first_line /etc/machine-id)" "$(first_line "$folder/owner")"
    for file in "$folder"/*/owner; do [ ! -e "$file" ] || echo owner "$(first_line "$file")"; done
    if [ -e "$folder/jobs/lock" ] && ! flock -n -s "$folder/jobs/lock" true; then echo busy yes; fi
    if has rpm && rpm --quiet -q rke2-common; then echo rpm yes; fi
    for program in kubeadm ctr curl; do has $program || echo lacks $program; done
    addresses
}

units() {
    for unit; do
        is_alive "$unit" || continue
        echo unit "$unit"
        for path in $(property "$unit" FragmentPath) $(property "$unit" DropInPaths); do
            echo "unit/$unit" "$path"
            show "$path"
        done
    done
}

# A path that ends in a slash stands for the files in that folder.
show() {
    for wanted; do
        [ -e "$wanted" ] || continue
        printf 'there %s\n' "$wanted"
        case $wanted in
        */) for file in "$wanted"*; do content "$file"; done ;;
        *) content "$wanted" ;;
        esac
    done
}

content() {
    [ -f "$1" ] && [ "$(head -c 1048577 "$1" | wc -c)" -le 1048576 ] || return 0
    printf 'file %s %s\n' "$(base64 <"$1" | tr -d '\n')" "$1"
}
