# use_AGENT points an agent at the mock, as a user who has logged in and trusts the project. It sets:
#   batch_args    the arguments for one unattended turn
#   screen_args   the arguments for its screen, on which edits need no approval
#   ready         what that screen shows once it takes a prompt
#   ready_again   the same in a resumed conversation, if that differs
#   quit          the prompt that ends it
#   trust_keys    the keys that trust a folder, if it asks that about the session's copy
#   transcripts   where it keeps conversations
agents=(claude codex gemini opencode copilot qwen)

use_claude() {
  # The choice of a renderer keeps it from offering the other, where it cannot store the answer.
  export CLAUDE_CODE_NO_FLICKER=1
  export ANTHROPIC_BASE_URL=http://$model ANTHROPIC_API_KEY=dummy CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1
  echo '{"hasCompletedOnboarding":true,"customApiKeyResponses":{"approved":["dummy"]},
    "projects":{"'"$PWD"'":{"hasTrustDialogAccepted":true}}}' >~/.claude.json
  batch_args=(-p go --dangerously-skip-permissions) screen_args=(--permission-mode acceptEdits)
  ready='accept edits' quit=/exit transcripts=~/.claude/projects trust_keys=(Down Enter)
}

use_codex() {
  mkdir -p ~/.codex
  cat >~/.codex/config.toml <<END
model = "mock"
model_provider = "mock"
[model_providers.mock]
name = "mock"
base_url = "http://$model/v1"
wire_api = "responses"
env_key = "OPENAI_API_KEY"
[projects."$PWD"]
trust_level = "trusted"
END
  export OPENAI_API_KEY=dummy
  # Unattended, its own sandbox runs inside the session.
  batch_args=(exec --sandbox workspace-write go) screen_args=(--sandbox danger-full-access --ask-for-approval never)
  ready='mock default' quit=/quit transcripts=~/.codex/sessions
}

use_gemini() {
  mkdir -p ~/.gemini
  echo '{"security":{"auth":{"selectedType":"gemini-api-key"}}}' >~/.gemini/settings.json
  export GOOGLE_GEMINI_BASE_URL=http://$model GEMINI_API_KEY=dummy GEMINI_CLI_TRUST_WORKSPACE=true
  screen_args=(--model gemini-2.5-flash --yolo) batch_args=("${screen_args[@]}" -p go)
  ready='Type your message' quit=/quit transcripts=~/.gemini/tmp
}

use_opencode() {
  export OPENCODE_CONFIG_CONTENT='{"model":"mock/m","provider":{"mock":{"npm":"@ai-sdk/openai-compatible",
    "options":{"baseURL":"http://'$model'/v1","apiKey":"dummy"},"models":{"m":{}}}}}'
  batch_args=(run go) screen_args=()
  ready='Ask anything' ready_again='ctrl+p' quit=/exit transcripts=~/.local/share/opencode
}

use_copilot() {
  mkdir -p ~/.copilot
  echo '{"trustedFolders":["'"$HOME"'"]}' >~/.copilot/config.json
  export COPILOT_PROVIDER_BASE_URL=http://$model/v1 COPILOT_PROVIDER_API_KEY=dummy COPILOT_MODEL=mock COPILOT_OFFLINE=true
  screen_args=(--allow-all) batch_args=(--allow-all -p go)
  ready='/ commands' quit=/exit transcripts=~/.copilot/session-state
}

use_qwen() {
  mkdir -p ~/.qwen
  echo '{"$version":4,"security":{"auth":{"selectedType":"openai"}}}' >~/.qwen/settings.json
  export OPENAI_BASE_URL=http://$model/v1 OPENAI_API_KEY=dummy OPENAI_MODEL=mock
  screen_args=(--yolo) batch_args=(--yolo -p go)
  ready='Type your message' quit=/quit transcripts=~/.qwen/projects
}
