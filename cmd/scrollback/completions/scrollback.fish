# Completion for scrollback. In config.fish: scrollback completion fish | source
function __scrollback_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    set -l answer (command scrollback __complete $words[2..] "$current" 2>/dev/null)
    if test "$answer" = :paths
        set -l flag (string match -r -- '^--[a-z-]+=' "$current")
        printf '%s\n' "$flag"(__fish_complete_path (string replace -r -- '^--[a-z-]+=' '' "$current"))
    else
        string join \n -- $answer
    end
end
complete -c scrollback -e
complete -c scrollback -f -k -a '(__scrollback_complete)'
