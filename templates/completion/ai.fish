# Completion for ai. In ~/.config/fish/config.fish: ai completion fish | source
function __ai_suggest
    set -l words (commandline -opc)
    set -e words[1]
    set -l current (commandline -ct | string unescape)
    command ai completion --suggest -- $words "$current" 2>/dev/null
end
complete -c ai -e
complete -c ai -f -a '(__ai_suggest)'
