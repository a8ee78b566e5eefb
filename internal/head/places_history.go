package head

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/wouldbe-cli/wouldbe/internal/change"
	"github.com/wouldbe-cli/wouldbe/tree"
)

// historyVariables name a history's file.
var historyVariables = map[string]change.HistoryFormat{
	"HISTFILE": change.ListHistory, "PYTHON_HISTORY": change.ListHistory, "PSQL_HISTORY": change.ListHistory,
	"MYSQL_HISTFILE": change.ListHistory, "MARIADB_HISTFILE": change.ListHistory, "SQLITE_HISTORY": change.ListHistory,
	"REDISCLI_HISTFILE": change.ListHistory, "GDBHISTFILE": change.ListHistory, "R_HISTFILE": change.ListHistory,
	"LESSHISTFILE": change.OpaqueHistory, "NODE_REPL_HISTORY": change.OpaqueHistory,
}

// historyPatterns match a path relative to home, and the first that matches decides. They are
// compiled only when a path in a hidden directory of home has changed.
var historyPatterns = sync.OnceValue(func() (patterns []historyPattern) {
	add := func(format change.HistoryFormat, expressions ...string) {
		patterns = append(patterns, historyPattern{regexp.MustCompile(`^(` + strings.Join(expressions, "|") + `)$`), format})
	}
	const xdg = `(\.local/(share|state)|\.config)/`
	// Node puts the newest entry first.
	add(change.OpaqueHistory, `(\.|`+xdg+`)(ts_)?node_repl_history`)
	add(change.ListHistory,
		`\.([\w-]+[_-]|z|R)?history`, `\.histfile`, `\.psql_history-\w+`,
		xdg+`(\w+/)?\.?(\w+_|z)history`, xdg+`(bash|zsh|python|irb|gdb|pgcli|litecli)/(history|histfile)`,
		`\.(ghc/ghci_history|julia/logs/repl_history\.jl)`, xdg+`(nushell/history|powershell/PSReadLine/\w+_history)\.txt`)
	add(change.OpaqueHistory,
		`(\.|\.vim/|`+xdg+`(vim/|less/)?)(viminfo|viminf.\.tmp|lesshs[tQ]|wget-hsts|netrwhist|\.netrwhist)`,
		xdg+`(nvim[\w-]*/shada/[^/]+|less/history|nano/\w+|mc/history|ranger/history|atuin/(history|records)\.db(-\w+)?|nushell/history\.sqlite3(-\w+)?)`,
		`\.([\w-]+_history|zhistory|histfile)[.-][\w.-]*(LOCK|new|tmp)`, `\.nano/\w+_history`, `\.ipython/\w+/history\.sqlite(-\w+)?`,
		`(\.emacs\.d|\.config/emacs)/(history|eshell/history|transient/history\.el)`, `\.mongodb/mongosh/mongosh_repl_history`)
	return patterns
})

type historyPattern struct {
	*regexp.Regexp
	format change.HistoryFormat
}

// namedHistories returns the histories that the environment names.
func namedHistories() map[tree.Path]change.HistoryFormat {
	named := map[tree.Path]change.HistoryFormat{}
	for variable, format := range historyVariables {
		file := os.Getenv(variable)
		if !filepath.IsAbs(file) {
			continue
		}
		if real, err := filepath.EvalSymlinks(file); err == nil {
			file = real
		}
		named[tree.Path(filepath.Clean(file))] = format
	}
	return named
}

// History says whether a path is the history of a shell, an editor, a pager or a REPL. What an agent keeps
// for itself is treated alike.
func (p *Places) History(path tree.Path) change.HistoryFormat {
	if p.AgentNoiseRootOf(path) != "" {
		return change.OpaqueHistory
	}
	if format, ok := p.histories()[path]; ok {
		return format
	}
	switch path.Base() {
	case ".Rhistory", ".gdb_history", ".byebug_history": // these are kept in the current directory
		return change.ListHistory
	}
	if p.home == "" || !path.Below(p.home) {
		return change.NoHistory
	}
	rel := path.Rel(p.home)
	if !strings.HasPrefix(rel, ".") || p.Scratch(path) {
		return change.NoHistory
	}
	for _, pattern := range historyPatterns() {
		if pattern.MatchString(rel) {
			return pattern.format
		}
	}
	return change.NoHistory
}
