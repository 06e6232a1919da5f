# Completion for scrollback. In ~/.bashrc: eval "$(scrollback completion bash)"
_scrollback() {
	local word line words=()
	# Bash makes three words of --flag=value.
	for word in "${COMP_WORDS[@]:1:COMP_CWORD}"; do
		[[ $word == = ]] || words+=("$word")
	done
	[[ $word == = ]] && words+=("")
	COMPREPLY=()
	while IFS= read -r line; do
		if [[ $line == :paths ]]; then
			return # -o default completes them
		fi
		COMPREPLY+=("${line%%$'\t'*}")
	done < <("${1/#\~/$HOME}" __complete "${words[@]}" 2>/dev/null)
	compopt +o default 2>/dev/null
	return 0
}
complete -o default -F _scrollback scrollback
