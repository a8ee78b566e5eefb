package head

import (
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/wouldbe-cli/wouldbe/internal/disk"
)

// maxConversationID is far above the length of a UUID, or of any other ID that an agent uses.
const maxConversationID = 128

// SetConversation stores the ID of the conversation that the session's agent is having. The ID comes from inside the
// session and will stand on a command line, so it is refused unless it is one word that cannot be a flag.
func SetConversation(h *Handle, id string) error {
	isForeign := func(r rune) bool {
		isAlphanumeric := r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r))
		return !isAlphanumeric && !strings.ContainsRune("-_", r)
	}
	isOneWord := id != "" && len(id) <= maxConversationID && !strings.ContainsFunc(id, isForeign)
	if !isOneWord || id[0] == '-' {
		return fmt.Errorf("%.40q is not the ID of a conversation", id)
	}
	return disk.ReplaceLink(h.Dir.ConversationLink(), id)
}

// Conversation returns what SetConversation last stored, or "".
func Conversation(h *Handle) string {
	id, _ := os.Readlink(string(h.Dir.ConversationLink())) // Most sessions have none.
	return id
}
