package main

import "testing"

func TestOneLineSaysWhatIsHidden(t *testing.T) {
	d := newDesk(t, "mkdir ~/.ssh; (echo fund=false; echo _authToken=x) >~/.npmrc; echo 'a: b' >~/.yarnrc.yml; touch notes", "")
	d.sit(`env -i PATH="$PATH" HOME="$HOME" A_TOKEN=x wouldbe run -n --hide-secrets --hide notes --hide absent -- true`).
		sees("wouldbe: hidden: notes, ~/.ssh; $A_TOKEN; the secrets in ~/.npmrc\n", "ended=0")
}
