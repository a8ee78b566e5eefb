# Helpers for the scripts git_discarded*.
n=0
# story starts a repository with one commit, in a workspace of its own.
story() {
	echo "# $1" >&2; n=$((n + 1)); mkdir -p ~/stories
	if [ "$WOULDBE_BACKEND" = btrfs ]; then btrfs -q subvolume create ~/stories/$n; else mkdir ~/stories/$n; fi
	cd ~/stories/$n
	seq 40 >a; echo 1 >b; git init -q -b main; git add -A; git commit -qm first
}
w() { wouldbe run -n -s s -- sh -ec "$1"; }
is() { [ "$1" = "$2" ] || { printf 'got:  %s\nwant: %s\n' "$1" "$2" >&2; exit 1; }; }
says() { grep -q -e "$1" ~/out || { echo "no $1 in:" >&2; cat ~/out >&2; exit 1; }; }
omits() { if grep -a -e "$1" "$2" >&2; then echo "found $1" >&2; exit 1; fi; }
exits() { want=$1; shift; got=0; "$@" 2>~/out || got=$?; is "exit $got" "exit $want"; }
subjects() { git log --format=%s "$@" | paste -sd,; }
# nowhere checks that the repository is whole, and that no object of it has the word SECRET.
nowhere() { git fsck --no-dangling; git cat-file --batch-all-objects --batch >~/objects; omits SECRET ~/objects; }
spotless() { is "$(git status -s)" ''; nowhere; }
