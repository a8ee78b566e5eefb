# Plays the scenario t_$1 with the other arguments, in a home that does not exist yet. See run.
set -eEu -o pipefail
trap 'echo "failed at ${BASH_SOURCE[0]##*/}:$LINENO, in ${FUNCNAME[*]:-}"' ERR
model=127.0.0.1:8765 farewell=mock-model-is-done
# The mock's requests and tmux's socket lie beside home, where no scenario's `rm -rf ~` reaches.
aside=$HOME.aside

is() { [[ $1 == "$2" ]] || { printf 'got:  %s\nwant: %s\n' "$1" "$2"; return 1; }; }
eventually() {
  local limit=$((SECONDS + AGENTS_PATIENCE))
  while ((SECONDS < limit)); do if "$@" >/dev/null 2>&1; then return; fi; sleep 0.2; done
  "$@"
}

# The mock changes "before" to "after" in note.txt, or in FILE after a prompt that has edit:FILE, and then
# says $farewell. It keeps each request as a numbered file.
listening() { : <>"/dev/tcp/${model/://}"; }
# requests prints how many requests the mock has had.
requests() { find "$aside/requests" -name '*.json' | wc -l; }
# model_heard TEXT [N] prints the requests after the first N that hold TEXT, and fails if there is none.
model_heard() { grep -rlF -- "$1" "$aside/requests" | sort | awk -F/ -v n="${2:-0}" '$NF + 0 > n' | grep .; }

# A mode is "full", or "landlock" for a machine without user namespaces. in_mode MODE COMMAND... is a
# program, so that tmux can run it too.
write_in_mode() {
  cat >"$aside/bin/in_mode" <<'END'
#!/bin/sh
mode=$1
shift
[ "$mode" = landlock ] || exec "$@"
exec unshare -U --map-current-user --keep-caps sh -c \
  'echo 0 >/proc/sys/user/max_user_namespaces && exec setpriv --inh-caps=-all --ambient-caps=-all "$@"' sh "$@"
END
  chmod +x "$aside/bin/in_mode"
}

term() { tmux -S "$aside/tmux" "$@"; }
shows() { term capture-pane -p -J | grep -F -- "$1"; }
# open_term COMMAND... runs a command in a new window, which the other functions then use. The window says
# ended=STATUS afterwards. Its environment is the caller's.
open_term() {
  local script
  script=$(mktemp "$aside/window.XXXXXX")
  { export -p | grep -Ev '^declare -x (TERM|OLDPWD)'; printf '%q ' "$@"; echo '; echo ended=$?; exec sleep infinity'; } >"$script"
  trap '(($? == 0)) || term capture-pane -p | grep -a .; term kill-server' EXIT
  if term has-session 2>/dev/null; then
    term new-window -c "$PWD" bash "$script"
  else
    term new-session -d -x 120 -y 40 bash "$script"
  fi
}
# say TEXT types a prompt and sends it. An Enter that follows the text at once is taken for part of a paste.
say() {
  term send-keys -l -- "$1"
  eventually shows "$1"
  sleep 1
  term send-keys Enter
}

# open_screen AGENT MODE [ARG...] starts an agent's screen in session s, and waits until it takes a prompt.
# Call use_AGENT first.
open_screen() {
  local agent=$1 mode=$2 limit=(--allow "$model")
  shift 2
  if [[ $mode == landlock ]]; then limit=(); fi # There the network cannot be limited.
  open_term in_mode "$mode" wouldbe run -s s "${limit[@]}" -- "$agent" "$@" "${screen_args[@]}"
  trust_the_copy "$mode"
  eventually shows "$ready"
}
# trust_the_copy MODE answers an agent's question about the path that the project has without user namespaces.
trust_the_copy() {
  [[ $1 == landlock && -v trust_keys ]] || return 0
  eventually shows 'Trust this folder'
  for key in "${trust_keys[@]}"; do sleep 1; term send-keys "$key"; done
}
# close_screen leaves the agent, and keeps the session.
close_screen() {
  say "$quit"
  eventually shows '[k] keep'
  term send-keys k
  eventually shows ended=0
}

# only_the_edit checks that the edit is pending in session s, and that nothing else is.
only_the_edit() {
  is "$(cat note.txt)" before
  is "$(wouldbe diff -s s --name-status)" $'M\tnote.txt' || { wouldbe diff -s s --all | head -n 30; false; }
  wouldbe diff -s s | grep -x +after
}

# survives_discard checks that the conversation is among the real transcripts once the session is gone.
survives_discard() {
  wouldbe discard -s s
  is "$(cat note.txt)" before
  is "$(git status --porcelain)" ''
  grep -rlF $farewell "$transcripts"
}

t_hold() {
  for agent in "${agents[@]}"; do "use_$agent"; done
  term new-session -d -x 120 -y 40 bash
  echo "tmux -S $aside/tmux attach"
  while term has-session 2>/dev/null; do sleep 1; done
}

scenarios=()
for file in "${0%/*}"/scenarios/*; do . "$file"; done

mkdir -p "$HOME/ws" "$aside/requests" "$aside/bin"
PATH=$aside/bin:$PATH
write_in_mode
cd "$HOME/ws"
echo before >note.txt
git init -q
git add note.txt
git -c user.name=Test -c user.email=test@example.invalid commit -qm first
mockmodel $model "$aside/requests" 2>"$aside/mock.log" &
eventually listening

"t_$1" "${@:2}"
