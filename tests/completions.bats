# What Tab offers, in each shell.
load helpers/common

in_bash() {
	bash -c '. <("$0" tsjail bash); read -ra COMP_WORDS <<<"$1"; [[ $1 != *" " ]] || COMP_WORDS+=("")
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); _tsjail; echo "${COMPREPLY[*]}"' "$ROOT/docs/reference.py" "$1"
}

in_fish() {
	"$ROOT/docs/reference.py" tsjail fish >"$T/tsjail.fish"
	fish -c 'source $argv[1]; complete -C $argv[2]' "$T/tsjail.fish" "$1" | cut -f1 | xargs
}

# Types the line and a Tab at a real prompt, and has the shell print what that made of it.
in_zsh() {
	"$ROOT/docs/reference.py" tsjail zsh >"$T/_tsjail"
	zsh -fc 'zmodload zsh/zpty; zpty z zsh -f
		zpty -w z "fpath=($1 \$fpath); autoload compinit; compinit -uD; bindkey -e; echo re\${:-ady}"
		zpty -r z seen "*ready*"; zpty -w z "$2"$'\''\t\C-aecho ma${:-de} '\''
		zpty -r z seen "*made tsjail*"$'\''\n'\''; print -r -- "${seen##*made}"' - "$T" "$1"
}

@test "verbs, actions, flags, their inverses and values, and commands are completed" {
	unsanitized "the shells do the work here"
	for shell in bash fish zsh; do
		while IFS='>' read -r typed offered; do
			has "$shell, $typed: $("in_$shell" "tsjail $typed" </dev/null)" " $offered"
		done <<-END
			sec>seccomp
			stage ap>apply
			--allow-h>--allow-host
			--no-json --no-fe>--no-fence
			--injection wi>withhold
			--profile stri>strict
			audit prune --o>--older-than
			gate --format mark>markdown
			shell start x --scr>--scratch
			--write -- sha512s>sha512sum
		END
		lacks "$("in_$shell" "tsjail audit prune --allow-h")" allow-host
	done
}
