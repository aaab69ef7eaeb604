# Finds and installs Debian packages, for the scripts that include this one.

has() { command -v "$1" >/dev/null 2>&1; }

fail() {
  printf '%s\n' "$@" >&2
  exit 1
}

# Prints the Debian package of each program:package pair whose program is missing.
missing() {
  for pair in "$@"; do
    has "${pair%:*}" || printf ' %s' "${pair#*:}"
  done
}

install_packages() {
  has apt-get || return 1
  if [ "$(id -u)" = 0 ]; then
    sudo=
  elif sudo -n true 2>/dev/null; then
    sudo='sudo -n'
  else
    return 1
  fi
  echo "Installing $*"
  # One unreachable source fails the update, while the others may still serve every package.
  $sudo apt-get update -qq || true
  $sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$@"
}

how_to_install() {
  if has apt-get; then
    echo "  sudo apt-get update && sudo apt-get install -y$1"
  else
    echo "  Use this system's package manager. Debian calls them:$1"
  fi
}
