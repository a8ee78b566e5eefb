package gitrepo

import (
	"bufio"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"

	"github.com/wouldbe-cli/wouldbe/diff"
)

// A draftStore reads objects one at a time, through a single git process, and holds new objects in memory.
// A new object is a draft: it lands only if keep is called on it, or on a tree or commit that has it.
type draftStore struct {
	*comparison
	writer *objectWriter
	drafts map[oid]draft
	trees  map[oid]treeEntries

	catFile *exec.Cmd
	ask     io.WriteCloser
	answers *bufio.Reader
	// hasFallback means that catFile was started after objectStore.addFallbackObjects.
	hasFallback bool
}

// A draft is an object, and the objects that it refers to.
type draft struct {
	kind    string
	content []byte
	needs   []oid
}

// newDraftStore returns a store that must be closed.
func newDraftStore(writer *objectWriter) *draftStore {
	return &draftStore{comparison: writer.comparison, writer: writer, drafts: map[oid]draft{}, trees: map[oid]treeEntries{}}
}

// close ends the git process. The next read starts another.
func (d *draftStore) close() {
	if d.catFile != nil {
		d.ask.Close()
		_ = d.catFile.Wait() // A failure has been reported by the read that met it.
		d.catFile = nil
	}
}

// add makes a draft, and returns its name.
func (d *draftStore) add(kind string, content []byte, needs ...oid) oid {
	id := d.format.nameOf(kind, content)
	d.drafts[id] = draft{kind, content, needs}
	return id
}

// keep plans that an object lands, with the drafts that it refers to.
func (d *draftStore) keep(id oid) {
	object, isDraft := d.drafts[id]
	if !isDraft {
		return
	}
	delete(d.drafts, id)
	for _, needed := range object.needs {
		d.keep(needed)
	}
	d.writer.store(object.kind, object.content)
}

// read returns an object's content. For a blob that is too large to be text, it returns a short binary
// placeholder. A missing object is a conflict.
func (d *draftStore) read(id oid) []byte {
	if object, isDraft := d.drafts[id]; isDraft || id == "" {
		return object.content
	}
	var content []byte
	d.objects.query(func(temp *tempRepo) (err error) {
		// Git reads the list of borrowed directories only once, and any query may add to that list.
		if d.hasFallback != d.objects.usedFallback {
			d.close()
			d.hasFallback = d.objects.usedFallback
		}
		if content, err = d.fetch(temp, id); err != nil {
			d.close()
		}
		return err
	})
	return content
}

func (d *draftStore) fetch(temp *tempRepo, id oid) ([]byte, error) {
	if d.catFile == nil {
		if err := d.start(temp); err != nil {
			return nil, err
		}
	}
	if _, err := fmt.Fprintln(d.ask, id); err != nil {
		return nil, gitError("git: cannot read " + string(id))
	}
	header, _ := d.answers.ReadString('\n')
	fields := strings.Fields(header)
	if len(fields) != 3 {
		return nil, gitError("git: cannot read " + string(id))
	}
	size, err := strconv.Atoi(fields[2])
	if err != nil {
		return nil, err
	}
	// A newline follows the content.
	if size > diff.MaxText {
		_, err := d.answers.Discard(size + 1)
		return placeholderFor(id), err
	}
	content := make([]byte, size+1)
	if _, err := io.ReadFull(d.answers, content); err != nil {
		return nil, gitError("git: cannot read all of " + string(id))
	}
	return content[:size], nil
}

func (d *draftStore) start(temp *tempRepo) (err error) {
	cmd := temp.command("cat-file", "--batch")
	if d.ask, err = cmd.StdinPipe(); err != nil {
		return err
	}
	answers, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	d.catFile, d.answers = cmd, bufio.NewReader(answers)
	return nil
}
