# shellcheck shell=bash
# Installing system packages, for the scripts beside this one.

say() { echo "forelook: $*" >&2; }
fail() { say "$*"; exit 1; }
has() { command -v "$1" >/dev/null; }

can_install() { has apt-get && { [[ $(id -u) == 0 ]] || has sudo; }; }

install_packages() {
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
    has apt-get || fail "install these, or their like, and try again: $*"
    if [[ $(id -u) != 0 ]]; then
        has sudo || fail "as root, run this and try again: apt-get update && apt-get install $*"
        apt=(sudo "${apt[@]}")
    fi
    say "installing system packages: $*"
    # One unreachable third-party repository should not stop the install.
    "${apt[@]}" update >&2 || true
    "${apt[@]}" install -y --no-install-recommends "$@" >&2
}

# Prints those of the given packages that are not installed.
absent() {
    local package
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            echo "$package"
    done
}
