# What an earlier version stored still opens. Each fixture is a home folder that version 1 wrote.
load helpers/common

# Stages are found by their workspace's path, so the folder goes back where it was made.
in_old_home() {
	run unshare -Urm bash -ec "mount -t tmpfs t /home && tar --xattrs --xattrs-include='*' -xzf '$ROOT/tests/fixtures/v1/${2-home}.tar.gz' -C /home
		export HOME=/home/user && cd ~/app && $1"
	is "$status" 0
}

@test "version 1: the audit store, its archives and its exports open" {
	needs_userns
	in_old_home 'id=$(tsjail audit list --json --session first | jq -r ".[0].id"); tsjail audit output $id --lines 1000:1000
		tsjail -- true; tsjail audit verify >/dev/null; tsjail audit import --audit-db ~/new.db ~/export.jsonl >/dev/null
		tsjail audit list --json | jq length; tsjail audit list --json --audit-db ~/new.db | jq length'
	is "${lines[*]}" "1000 4 3"
}

@test "version 1: a stage keeps its changes, conflicts and protected paths" {
	needs_namespaces stages
	needs_userns
	in_old_home 'tsjail stage status work --json | jq -r ".[] | [.change, .path, .conflict, .protected] | join(\":\")"
		tsjail --quiet --stage work -- cat edit; tsjail stage apply work added d deploy.sh edit gone link 2>/dev/null; ls | xargs'
	is "${lines[*]:0:8}" "added:added:false:false modified:both:true:false deleted:d:false:false deleted:d/f:false:false added:deploy.sh:false:true modified:edit:false:false deleted:gone:false:false added:link:false:false"
	is "${lines[*]:8}" "new applied 6 changes added both edit link"
}

@test "version 1: an apply that was killed finishes" {
	needs_namespaces stages
	needs_userns
	in_old_home 'tsjail stage apply half; cat was-file/f'
	is "${lines[*]}" "applied 2 changes new"
}

@test "version 1: a profile, its rules and its policy hold" {
	needs_namespaces stages
	needs_userns
	in_old_home 'echo canary >keys; tsjail --profile team --json --quiet -c "echo TCK-1 PIN-2; cat keys; git push" 2>/dev/null | jq -j ".stdout.text, .status"'
	is "${lines[*]}" "TCK-[REDACTED:ticket] [REDACTED:pattern] denied"
}

@test "version 1: an undo store keeps every record, and its cache and hook stay" {
	needs_userns
	in_old_home 'id() { tsjail undo list --json | jq -r ".[$1].id"; }; undo() { tsjail undo "$@" >/dev/null 2>&1; }
		tsjail undo list --all --json | jq -r "map(.kind) | join(\" \")"; tsjail undo diff $(id 0) | grep -x +two
		undo --since $(id 4) || echo refused; undo $(id 5); undo $(id 4); undo $(id 0) $(id 1)
		git fsck; echo * $(cat file) $(git log --format=%s)
		tsjail --quiet --cache "~/.cache/tool" -c "cat ~/.cache/tool/a"; tsjail audit verify >/dev/null
		tsjail setup claude --remove 2>/dev/null; jq -c . ~/.claude/settings.json' undo
	is "${lines[*]}" "run between run run undo run run +two refused file gone mine one first built {}"
}
