# The manual says what the program does.
load helpers/common

blocks() { sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p}" "$2"; }

@test "every shell example runs" {
	unsanitized "the gate's example needs the plain build"
	make_repo
	for page in "$ROOT"/README.md "$ROOT"/docs/*.md; do
		echo "$page"
		blocks sh "$page" | grep -v '^scripts/' >"$T/example" || true
		bash -e "$T/example" 3>&-
	done
}

@test "the Python example runs" {
	blocks python "$ROOT/docs/python.md" >example.py
	PYTHONPATH=$ROOT/python python3 -B example.py 3>&-
}

@test "the example files load" {
	for page in profiles files; do
		blocks ini "$ROOT/docs/$page.md" >example.ini
		tsjail profile check example.ini
	done
	blocks ini "$ROOT/docs/commands.md" >example.ini
	has "$(tsjail policy check example.ini)" "2 examples"
	blocks ini "$ROOT/docs/output.md" >example.ini
	is "$(tsjail --quiet --redact-set example.ini -- echo TKT-1)" "TKT-[REDACTED:ticket]"
}

@test "the list of options is current" {
	"$ROOT/docs/reference.py" tsjail markdown | diff - "$ROOT/docs/options.md"
}

@test "every link leads somewhere, and every test that SECURITY.md names exists" {
	for page in "$ROOT"/*.md "$ROOT"/docs/*.md; do
		while read -r link; do
			[ -e "${page%/*}/$link" ] || is "$page: $link" "a file"
		done < <(grep -oP '\]\(\K[^)#]+' "$page")
	done
	while read -r name; do
		grep -qF "@test $name" "$ROOT"/tests/*.bats || is "$name" "a test"
	done < <(grep -oP '"[^"]+(?="(,| \|))' "$ROOT/SECURITY.md")
}
