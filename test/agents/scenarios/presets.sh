# Under its preset, an agent's edit is the only change, and its conversation outlasts the session.
scenarios+=(batch:{claude,codex,gemini,opencode} screen:{claude,codex,gemini,opencode}:{full,landlock})

# t_batch AGENT lets an agent work unattended, with the model as its only way out.
t_batch() {
  "use_$1"
  wouldbe run -n -s s --allow $model -- "$1" "${batch_args[@]}"
  only_the_edit
  wouldbe activity -s s | grep -F $model
  survives_discard
  echo "edited in the session, only that edit listed, transcript kept after a discard"
}

# t_screen AGENT MODE drives an agent's screen.
t_screen() {
  "use_$1"
  open_screen "$1" "$2"
  say 'change the note'
  eventually shows $farewell
  model_heard 'change the note'
  only_the_edit
  close_screen
  only_the_edit
  survives_discard
  echo "reviewed while it ran, only the edit listed, transcript kept after a discard"
}
