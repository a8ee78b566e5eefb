# Under its preset, an agent's edit is the only change, and its conversation outlasts the session.
for agent in "${agents[@]}"; do scenarios+=("batch:$agent" "screen:$agent":{full,landlock}); done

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
  follows_turns
  note_arrives
  close_screen
  only_the_edit
  resumes "$2"
  survives_discard
  echo "only the edit listed; turn, tool call and note went through its hooks; resumed; transcript kept after a discard"
}

# follows_turns checks what the hooks have told of the first turn.
follows_turns() {
  eventually sh -c 'wouldbe list | grep "waiting.*finished its turn"' || { wouldbe list; wouldbe activity; wouldbe checkpoints; false; }
  wouldbe checkpoints -s s | grep 'change the note'
  wouldbe activity -s s | grep -F note.txt
}

# note_arrives writes a note in the review, and looks for it in the first request that has the next prompt.
note_arrives() {
  open_term wouldbe review -s s
  eventually shows +
  term send-keys l C
  eventually shows 'Note on'
  term send-keys -l spell-it-in-capitals
  term send-keys Enter
  eventually shows 'kept for the agent'
  term send-keys q q
  term last-window
  say 'look at it again'
  eventually model_heard spell-it-in-capitals
  is "$(model_heard spell-it-in-capitals | head -n 1)" "$(model_heard 'look at it again' | xargs grep -lF $farewell | head -n 1)"
  eventually sh -c 'wouldbe list | grep "waiting.*finished its turn"'
  is "$(wouldbe feedback -s s)" ''
}

# resumes MODE checks that the conversation goes on after the agent has ended.
resumes() {
  open_term in_mode "$1" wouldbe resume -s s
  trust_the_copy "$1"
  eventually shows 'look at it again'
  eventually shows "${ready_again:-$ready}"
  close_screen
}
