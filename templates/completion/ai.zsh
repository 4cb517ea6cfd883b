#compdef ai
# Completion for ai. In ~/.zshrc, after compinit: eval "$(ai completion zsh)"
_ai() {
  local line
  local -a found
  for line in ${(f)"$(command ai completion --suggest -- "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)"}; do
    found+=("${${line//:/\\:}/$'\t'/:}")
  done
  _describe ai found || _default
}
if [[ $funcstack[1] == _ai ]]; then _ai "$@"; else compdef _ai ai; fi
