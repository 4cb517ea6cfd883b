# Completion for ai. In ~/.bashrc: eval "$(ai completion bash)"
_ai() {
  local words word before name
  # COMP_WORDS is split at "=" and "@", which branch names hold. Without -r, read undoes backslashes and expands
  # nothing. The dot keeps an empty last word.
  IFS=$' \t' read -a words <<<"${COMP_LINE:0:COMP_POINT}."
  before=${words[${#words[@]} - 1]%.}
  words[${#words[@]} - 1]=$before
  # Bash replaces only the part of the word that it passes as $2.
  IFS= read word <<<"$2"
  before=${before%"$word"}
  COMPREPLY=()
  while IFS=$'\t' read -r name _; do
    printf -v name %q "${name#"$before"}"
    COMPREPLY+=("$name")
  done < <(command ai completion --suggest -- "${words[@]:1}" 2>/dev/null)
}
complete -o default -F _ai ai
