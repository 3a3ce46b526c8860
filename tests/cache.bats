# --cache, and tsjail cache.
# shellcheck disable=SC2088 # tsjail expands ~
load helpers/common

@test "a cache lasts for its own workspace, and never reaches the host's" {
	mkdir "$HOME/.npm" "$T/other" && echo hosts >"$HOME/.npm/mine"
	tsjail --cache '~/.npm' --cache '~/a/b%c' -c 'test ! -e ~/.npm/mine && echo kept | tee ~/.npm/x ~/a/b%c/y ~/lost'
	jail --cache '~/.npm' -c 'cat ~/.npm/x; ls ~/lost'
	is "$status $output $(ls "$HOME/.npm")" "2 kept mine"
	is "$(tsjail --workspace "$T/other" --cache '~/.npm' -c 'ls ~/.npm/')" ""
	is "$(tsjail cache list --json | jq -c 'map([.path, .workspace])')" "[[\"~/.npm\",\"$PWD\"],[\"~/a/b%c\",\"$PWD\"]]"
	contained "$DENIED" --workspace "$T/other" --ro "$HOME/.cache" "cat $(echo "$HOME"/.cache/tsjail/workspaces/*/folders/.npm/x)"
	mkdir sub && cd sub && tsjail cache clear
	is "$(tsjail cache list --json)" "[]"
}

@test "what a command leaves in a cache leads nothing outside it" {
	mkdir "$T/outside" && echo canary >"$T/outside/f"
	tsjail --cache '~/.cache' -c "cd ~/.cache && ln -s $T/outside pip && mkdir -p d/e && chmod 0 d/e d ."
	tsjail --cache '~/.cache/pip' --cache '~/.cache' -c 'test -L ~/.cache/pip && ! cat ~/.cache/pip/f'
	tsjail cache clear
	is "$(tsjail cache list --json) $(<"$T/outside/f")" "[] canary"
}

@test "the size is held, and a full cache is emptied" {
	result --cache '~/big' --cache '~/small' --cache-size 1M -c 'touch ~/small/x; mkdir ~/big/d; exec >~/big/d/x; chmod 0 ~/big/d; head -c 3M /dev/zero; sleep 60'
	is "$(field '[.status, .limit_hit, .limits.cache_size.by]')" '["limit","cache_size","watchdog"]'
	jail --cache '~/big' --cache '~/small' --cache-size 1M -c 'find ~/big/ ~/small/ -type f | wc -l'
	is "$output" 1
	has "$stderr" "the cache ~/big was emptied"
}

@test "coding shows the host's package cache only until its own holds something" {
	mkdir -p "$HOME/.m2/repository" && touch "$HOME/.m2/repository/hosts"
	coding() { tsjail --profile coding --no-persist "$@"; }
	is "$(coding -c 'ls ~/.m2/repository/')" hosts
	coding --allow-host a.test -c 'touch ~/.m2/repository/own'
	is "$(coding -c 'ls ~/.m2/repository/')" own
}

@test "a cache outside the home folder, or over a shown path, is refused" {
	jail --cache /opt/x -- echo RAN
	refused "not a folder in your home folder"
	mkdir -p "$HOME/a/b"
	jail --cache '~/a' --ro "$HOME/a/b" -- echo RAN
	refused "cannot be a cache" "$HOME/a/b"
}

@test "a nearly full cache is not emptied under a command that uses it" {
	cached() { tsjail --cache '~/c' --cache-size 1M "$@"; }
	mkfifo "$T/gate"
	background cached --write --keep-fd 7 -c 'head -c 950K /dev/zero >~/c/f; touch up; read <&7' 7<>"$T/gate"
	eventually test -e up
	rm -f ~/.cache/tsjail/workspaces/*/size
	is "$(cached -c 'ls ~/c/')" f
	echo >"$T/gate" && finish
	rm -f ~/.cache/tsjail/workspaces/*/size
	is "$(cached --quiet -c 'ls ~/c/')" ""
}
