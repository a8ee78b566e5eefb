# Shell functions for the scripts about git's history.
set -eu
is() { [ "$1" = "$2" ] || { printf 'got:  %s\nwant: %s\n' "$1" "$2" >&2; exit 1; }; }
says() { grep -F -- "$1" ~/said >/dev/null || { printf 'no "%s" in: %s\n' "$1" "$(cat ~/said)" >&2; exit 1; }; }
# exits STATUS COMMAND... keeps what the command prints for says.
exits() { want=$1 got=0; shift; "$@" >~/said 2>&1 || got=$?; cat ~/said >&2; is "exit $got" "exit $want"; }
# w SCRIPT runs a shell script in the session s.
w() { wouldbe run -n -s s -- sh -ec "$1"; }
line() { git log --format=%s "$@" | paste -sd,; }
state() { git status -s | paste -sd,; }
marks() { grep '[a-zA-Z]' | paste -sd,; }
repo() { git init -q -b main; git add -A; git commit -q --allow-empty -m first; }
# picture describes the refs, the reflogs, the index and the files.
picture() { git for-each-ref; cat .git/HEAD .git/logs/HEAD .git/logs/refs/heads/*; git ls-files -s; git diff; state; }
