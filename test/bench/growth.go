package main

import "fmt"

// growthRaces show how cost grows with a session's size, and with the depth of a path.
func growthRaces(top string) []race {
	const million = `wouldbe run -n -s s -- cp -a "$B/trees/1000000" new; wouldbe gc`
	return []race{
		checkpointRace("one edit and a checkpoint", "", func(session string) runner {
			return runner{command: []string{"sh", "-c", edit(session) + "; wouldbe checkpoint -s " + session}, after: "wouldbe gc"}
		}),
		checkpointRace("the checkpoint alone", "", func(session string) runner {
			return runner{before: edit(session) + "; wouldbe gc", command: words("wouldbe checkpoint -s " + session)}
		}),
		checkpointRace("one edit and a checkpoint while it runs", `for s in s small; do wouldbe run -d -s $s -- sleep 600; done`, func(session string) runner {
			return runner{command: []string{"sh", "-c", edit(session) + "; wouldbe checkpoint -s " + session}}
		}),
		{name: "import: a path 400 deep", tree: empty, setUp: exportDeep(400) + exportDeep(800), rounds: 5, runners: []runner{
			{command: words("wouldbe import " + top + "/deep400"), after: reset}, {name: "800 deep", command: words("wouldbe import " + top + "/deep800"), after: reset}}},
		{name: "million: status", tree: empty, large: true, rounds: 1, runners: []runner{{before: million, command: words("wouldbe status")}}},
		{name: "million: commit", tree: empty, large: true, rounds: 1, tearDown: "rm -r new", runners: []runner{{before: million, command: words("wouldbe commit")}}},
	}
}

// checkpointRace times the same work in a session of 50,000 files and in one of 500.
func checkpointRace(name, setUp string, in func(session string) runner) race {
	large, small := in("s"), in("small")
	small.name = "in a session of 500"
	return race{
		name: "checkpoint: 50,000 files, " + name, tree: empty, rounds: 9, runners: []runner{large, small},
		setUp: `wouldbe run -n -s s -- sh -c 'mkdir new; cp -a "$B"/trees/100000/[0-4] new'; wouldbe checkpoint -s s
			wouldbe run -n -s small -- sh -c 'mkdir -p new/0; cp -a "$B"/trees/100000/0/[0-4] new/0'; wouldbe checkpoint -s small; wouldbe gc
			` + setUp,
		tearDown: "for s in s small; do wouldbe stop -s $s || true; done",
	}
}

func edit(session string) string {
	return "wouldbe run -n -s " + session + " -- sh -c 'echo more >>new/0/3/7'"
}

// exportDeep returns a script that writes the bundle of a session with a file at each level of one deep path.
func exportDeep(depth int) string {
	return fmt.Sprintf(`wouldbe run -n -s deep -- sh -c 'for i in $(seq %d); do mkdir d; cd d; echo $i >f; done'
		rm -f "$B/deep%[1]d"; wouldbe export -o "$B/deep%[1]d"; wouldbe discard; `, depth)
}
