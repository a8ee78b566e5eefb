package gitrepo

import (
	"strings"
	"sync"
)

// maxMemoBytes bounds what a Memo holds. Past it, git is simply asked again.
const maxMemoBytes = 16 << 20

// A Memo keeps git's answers about objects that are named by their hashes, such as whether one commit descends from
// another. Those never change, and one command plans a repository several times. The zero Memo is ready for use.
type Memo struct {
	mu      sync.Mutex
	answers map[string]string
	size    int
}

func (m *Memo) get(question string) (answer string, known bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	answer, known = m.answers[question]
	return answer, known
}

func (m *Memo) put(question, answer string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.answers == nil {
		m.answers = map[string]string{}
	}
	if size := m.size + len(question) + len(answer); size <= maxMemoBytes {
		m.answers[question], m.size = answer, size
	}
}

// runOnce runs git in the temporary repository, which must be open, unless the Memo has the answer. The arguments must
// name every object by its hash, and the command must fail if one is missing.
func (o *objectStore) runOnce(args ...string) (string, error) {
	// The history of a shallow repository can be deepened. The need for fallback objects must be found anew by each plan.
	if o.isShallow || o.usedFallback {
		return o.git.run("", args...)
	}
	question := string(o.Dir) + "\x00" + strings.Join(args, "\x00")
	if answer, known := o.Memo.get(question); known {
		return answer, nil
	}
	answer, err := o.git.run("", args...)
	if err == nil {
		o.Memo.put(question, answer)
	}
	return answer, err
}

// recall is runGit for a command that runOnce can run.
func (o *objectStore) recall(args ...string) (out string) {
	o.query(func(*tempRepo) (err error) { out, err = o.runOnce(args...); return err })
	return out
}
