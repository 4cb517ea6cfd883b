# The first layer of every image: what the product needs (Node and git), and what agents and people expect.
# With ALL_REQUIRED set, as on the default base, a tool that cannot be installed fails the build.

mkdir -p /workspace /home/devuser /share /agent-infra

present() {
  case $1 in
    certificates) [ -s /etc/ssl/certs/ca-certificates.crt ] || [ -s /etc/pki/tls/certs/ca-bundle.crt ] || [ -s /etc/ssl/ca-bundle.pem ] ;;
    zoneinfo) [ -e /usr/share/zoneinfo/Europe/Paris ] ;;
    terminfo) [ -e /usr/share/terminfo/a/alacritty ] || [ -e /etc/terminfo/a/alacritty ] ;;
    *) has "$1" ;;
  esac
}

package_for() {
  case $1:$manager in
    node:zypper) echo nodejs-default ;;
    node:*) echo nodejs ;;
    npm:zypper) echo npm-default ;;
    rg:*) echo ripgrep ;;
    gh:apk | gh:pacman) echo github-cli ;;
    script:apt-get) echo bsdutils ;;
    script:dnf | script:microdnf) echo /usr/bin/script ;;
    script:*) echo util-linux ;;
    gpg:dnf | gpg:microdnf) echo gnupg2 ;;
    gpg:zypper) echo gpg2 ;;
    gpg:*) echo gnupg ;;
    ssh:apt-get | ssh:apk) echo openssh-client ;;
    ssh:pacman) echo openssh ;;
    ssh:*) echo openssh-clients ;;
    ps:dnf | ps:microdnf | ps:pacman) echo procps-ng ;;
    ps:*) echo procps ;;
    certificates:*) echo ca-certificates ;;
    zoneinfo:zypper) echo timezone ;;
    zoneinfo:*) echo tzdata ;;
    terminfo:apk) echo ncurses-terminfo ;;
    terminfo:zypper) echo terminfo ;;
    terminfo:pacman) echo ncurses ;;
    terminfo:*) echo ncurses-term ;;
    *) echo "$1" ;;
  esac
}

packages_missing() {
  for need in "$@"; do
    present "$need" || printf '%s ' "$(package_for "$need")"
  done
}

required=$(packages_missing node git)
optional=$(packages_missing bash git-lfs tmux rg gh script less curl gpg ssh ps certificates zoneinfo terminfo)
# A distribution's npm brings its own Node, which an image that has one does not need.
has node || optional="$optional$(packages_missing npm)"

if [ -n "${ALL_REQUIRED:-}" ]; then
  required=$required$optional
  optional=
fi

if [ -n "$required" ]; then
  install_packages $required || fail "Could not install: $required"
fi

if [ -n "$optional" ]; then
  if ! update_packages; then
    left_out=$optional
  elif ! install_packages $optional; then
    for package in $optional; do
      install_packages "$package" || left_out="${left_out:-}$package "
    done
  fi
  [ -z "${left_out:-}" ] || notice "The image lacks ${left_out% }, which could not be installed. \`ai sandbox rebuild --refresh\` tries again."
fi

node -e 'process.exit(parseInt(process.versions.node) < 18 ? 1 : 0)' ||
  fail "Node 18 or newer is needed, but this image has $(node --version). Add node22 to runtimes, or use a newer base."
git --version
