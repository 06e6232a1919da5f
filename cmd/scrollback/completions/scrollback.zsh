#compdef scrollback
# Completion for scrollback. In ~/.zshrc, after compinit: eval "$(scrollback completion zsh)"
_scrollback() {
	local line
	local -a candidates
	for line in ${(f)"$(${~words[1]} __complete "${(@)words[2,CURRENT-1]}" "$PREFIX" 2>/dev/null)"}; do
		if [[ $line == :paths ]]; then
			compset -P '--[a-z-]##='
			_files
			return
		fi
		candidates+=("${${line/$'\t'/:}%:}")
	done
	_describe -V scrollback candidates
}
if [[ $funcstack[1] == _scrollback ]]; then
	_scrollback "$@"
else
	compdef _scrollback scrollback
fi
