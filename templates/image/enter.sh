# Runs before each build step. The host's settings are in $SETTINGS, which is in memory and so in no layer.

export TMPDIR=/tmp/agent-infra-build
mkdir -p -m 1777 "$TMPDIR"
export npm_config_userconfig="$SETTINGS/npmrc" npm_config_cache="$TMPDIR/npm"

for bundle in /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem; do
  if [ -f "$bundle" ]; then cat "$bundle" >>"$SETTINGS/ca.pem"; fi
done
# apt downloads as a user of its own.
chmod 711 "$SETTINGS"
chmod 644 "$SETTINGS/ca.pem"

export APT_CONFIG="$SETTINGS/apt.conf"
echo "Acquire::https::CAInfo \"$SETTINGS/ca.pem\";" >"$APT_CONFIG"
codename=$([ ! -f /etc/os-release ] || { . /etc/os-release && echo "${VERSION_CODENAME:-}"; })
if [ -n "$codename" ] && grep -qs " $codename " "$SETTINGS/mirror.list"; then
  echo "Dir::Etc::SourceList \"$SETTINGS/mirror.list\"; Dir::Etc::SourceParts \"-\";" >>"$APT_CONFIG"
fi
