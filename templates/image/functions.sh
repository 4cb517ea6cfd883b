# What every build step can call. POSIX sh, since the base may have nothing else.

has() { command -v "$1" >/dev/null 2>&1; }

# Shown to the user as a notice.
notice() { echo "agent-infra notice: $*"; }

fail() {
  echo "$*" >&2
  exit 1
}

manager=
for candidate in apt-get apk dnf microdnf zypper pacman; do
  if has "$candidate"; then
    manager=$candidate
    break
  fi
done

export DEBIAN_FRONTEND=noninteractive
# Every Node puts global packages here, where they are on PATH.
export npm_config_prefix=/usr/local npm_config_update_notifier=false npm_config_fund=false npm_config_audit=false

# Fetches the package lists, once in a step.
update_packages() {
  [ -z "${updated:-}" ] || return 0
  case $manager in
    '') echo 'This image has none of apt, apk, dnf, microdnf, zypper and pacman.' >&2 && return 1 ;;
    # Without that option, apt exits 0 when it cannot reach a mirror.
    apt-get) apt-get -q -o APT::Update::Error-Mode=any update || return ;;
    apk) apk update || return ;;
    pacman) pacman -Sy --noconfirm || return ;;
  esac
  updated=yes
}

install_packages() {
  update_packages || return
  case $manager in
    apt-get) apt-get install -qy --no-install-recommends -o Dpkg::Use-Pty=0 "$@" ;;
    apk) apk add "$@" ;;
    dnf | microdnf) "$manager" install -y --setopt=install_weak_deps=0 --setopt=sslcacert="$SSL_CERT_FILE" "$@" ;;
    zypper) zypper --non-interactive install --no-recommends "$@" ;;
    # Arch does not support installing without upgrading.
    pacman) pacman -Su --noconfirm --needed "$@" ;;
  esac
}

install_compiler() {
  case $manager in
    apt-get) install_packages gcc g++ make libc6-dev pkg-config "$@" ;;
    apk) install_packages build-base pkgconf "$@" ;;
    pacman) install_packages base-devel "$@" ;;
    *) install_packages gcc gcc-c++ make pkgconf "$@" ;;
  esac
}

# Usage: install_toolchain <folder> <conda-forge packages> <Alpine packages> <program>...
# Distributions carry one version of a language, often an old one, so toolchains come from conda-forge, whose builds
# run on any glibc. Only the named programs go on PATH, not their libraries' tools.
install_toolchain() {
  prefix=/opt/agent-infra/$1
  specs=$2
  if [ "$manager" = apk ]; then
    install_packages $3
    return
  fi
  shift 3
  micromamba=$(command -v micromamba || echo /agent-infra-micromamba)
  # On this line the host copies micromamba in, and runs the step again.
  [ -x "$micromamba" ] || fail 'agent-infra needs micromamba'
  "$micromamba" create --yes --quiet --no-rc --root-prefix "$TMPDIR/mamba" --prefix "$prefix" \
    --ssl-verify "$SSL_CERT_FILE" --channel conda-forge $specs
  mkdir -p /usr/local/bin
  for program in "$@"; do
    [ -x "$prefix/bin/$program" ] || fail "conda-forge's $specs has no $program."
    ln -sf "$prefix/bin/$program" /usr/local/bin/
  done
}

# Runs after each step that succeeds, so that no download or borrowed installer stays in a layer.
clean_up() {
  rm -rf "$TMPDIR" /agent-infra-micromamba
  [ -n "${updated:-}" ] || return 0
  case $manager in
    apt-get) apt-get clean && rm -rf /var/lib/apt/lists/* ;;
    apk) rm -rf /var/cache/apk/* ;;
    dnf | microdnf) "$manager" clean all ;;
    zypper) zypper --non-interactive clean --all ;;
    pacman) rm -rf /var/cache/pacman/pkg/* ;;
  esac
}
