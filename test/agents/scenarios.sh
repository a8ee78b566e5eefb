# One scenario, named by $1, in a home that does not exist yet. See run.
set -eEu -o pipefail
trap 'echo "failed at line $LINENO"' ERR
model=127.0.0.1:8765 farewell=mock-model-is-done

is() { [[ $1 == "$2" ]] || { printf 'got:  %s\nwant: %s\n' "$1" "$2"; return 1; }; }
eventually() { for _ in {1..600}; do if "$@" >/dev/null 2>&1; then return; fi; sleep 0.1; done; "$@"; }
listening() { : <>"/dev/tcp/${model/://}"; }

mkdir -p "$HOME/ws"
cd "$HOME/ws"
echo before >note.txt
git init -q
git add note.txt
git -c user.name=Test -c user.email=test@example.invalid commit -qm first
mockmodel $model "$PWD/note.txt" &
eventually listening

# only_the_edit checks that the edit is pending in session s, and that nothing else is.
only_the_edit() {
  is "$(cat note.txt)" before
  is "$(wouldbe diff -s s --name-status)" $'M\tnote.txt'
  wouldbe diff -s s | grep -x +after
  wouldbe activity -s s | grep -F $model
}

# survives_discard DIR checks that the transcript is somewhere in DIR once the session is gone.
survives_discard() {
  wouldbe discard -s s
  is "$(cat note.txt)" before
  is "$(git status --porcelain)" ''
  grep -rlF $farewell "$1"
}

# unattended DIR AGENT ARG... lets an agent work with the model as its only way out.
unattended() {
  local transcripts=$1
  shift
  wouldbe run -n -s s --allow $model -- "$@"
  only_the_edit
  survives_discard "$transcripts"
  echo "$("$1" --version 2>/dev/null): edited in the session, only that edit listed, transcript kept after a discard"
}

as_claude() { export ANTHROPIC_BASE_URL=http://$model ANTHROPIC_API_KEY=dummy CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1; }

t_claude() {
  as_claude
  unattended ~/.claude/projects claude -p go --dangerously-skip-permissions
}

t_codex() {
  mkdir ~/.codex
  cat >~/.codex/config.toml <<END
model = "mock"
model_provider = "mock"
[model_providers.mock]
name = "mock"
base_url = "http://$model/v1"
wire_api = "responses"
env_key = "OPENAI_API_KEY"
END
  export OPENAI_API_KEY=dummy
  # Its own sandbox then runs inside the session.
  unattended ~/.codex/sessions codex exec --sandbox workspace-write go
}

t_gemini() {
  mkdir ~/.gemini
  echo '{"security":{"auth":{"selectedType":"gemini-api-key"}}}' >~/.gemini/settings.json
  export GOOGLE_GEMINI_BASE_URL=http://$model GEMINI_API_KEY=dummy GEMINI_CLI_TRUST_WORKSPACE=true
  unattended ~/.gemini/tmp gemini --model gemini-2.5-flash --yolo -p go
}

t_opencode() {
  export OPENCODE_CONFIG_CONTENT='{"model":"mock/m","provider":{"mock":{"npm":"@ai-sdk/openai-compatible",
    "options":{"baseURL":"http://'$model'/v1","apiKey":"dummy"},"models":{"m":{}}}}}'
  unattended ~/.local/share/opencode opencode run go
}

term() { tmux -S "$HOME/tmux" "$@"; }
shows() { term capture-pane -p | grep -F -- "$1"; }

t_interactive() {
  as_claude
  echo '{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":["dummy"]},
    "projects":{"'"$PWD"'":{"hasTrustDialogAccepted":true}}}' >~/.claude.json
  trap '(($? == 0)) || term capture-pane -p; term kill-server' EXIT
  term new-session -d -x 120 -y 40 "wouldbe run -s s --allow $model -- claude --permission-mode acceptEdits; echo ended=\$?; sleep 300"
  eventually shows 'accept edits'
  term send-keys -l 'change the note'
  eventually shows 'change the note'
  term send-keys Enter
  eventually shows $farewell
  only_the_edit
  term send-keys -l /exit
  sleep 1
  term send-keys Enter
  eventually shows '[k] keep'
  term send-keys k
  eventually shows ended=0
  only_the_edit
  survives_discard ~/.claude/projects
  grep -F 'change the note' ~/.claude/history.jsonl
  grep -F numStartups ~/.claude.json
  echo "$(claude --version) in tmux: reviewed while it ran; transcript, history and counters kept after a discard"
}

"t_$1"
