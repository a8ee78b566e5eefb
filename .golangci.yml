version: "2"
run:
  tests: true
  build-tags: [faults]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
linters:
  default: standard
  enable: [copyloopvar, depguard, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
  settings:
    errcheck:
      exclude-functions:
        - golang.org/x/sys/unix.Close
    misspell:
      mode: restricted
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: error-strings
        - name: error-return
        - name: indent-error-flow
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
    depguard:
      # Imports point downward. Anything may use tree and the leaf packages hint and text.
      rules:
        everywhere:
          deny:
            - {pkg: charm.land/lipgloss, desc: it runs tmux when imported}
            - {pkg: github.com/wouldbe-cli/wouldbe/cmd, desc: cmd is the top layer}
        cmd:
          files: ["**/cmd/**", "!$test"]
          deny:
            - {pkg: github.com/wouldbe-cli/wouldbe/overlay, desc: go through session}
            - {pkg: github.com/wouldbe-cli/wouldbe/snapshot, desc: go through session}
            - {pkg: github.com/wouldbe-cli/wouldbe/internal/commit, desc: go through session}
            - {pkg: github.com/wouldbe-cli/wouldbe/internal/sandbox, desc: go through session}
        session:
          files: ["**/session/**", "**/internal/**", "!$test"]
          deny:
            - {pkg: github.com/wouldbe-cli/wouldbe/tui, desc: only cmd draws}
        internal:
          files: ["**/internal/**", "!**/internal/try/**", "!$test"]
          deny:
            - {pkg: github.com/wouldbe-cli/wouldbe/session, desc: session is above internal}
        tui:
          files: ["**/tui/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/wouldbe-cli/wouldbe/diff
            - github.com/wouldbe-cli/wouldbe/tree
            - github.com/wouldbe-cli/wouldbe/internal/hint
            - github.com/wouldbe-cli/wouldbe/internal/text
          deny:
            - {pkg: github.com/wouldbe-cli/wouldbe, desc: the screen returns decisions and writes no files}
        snapshot:
          files: ["**/snapshot/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/wouldbe-cli/wouldbe/overlay
            - github.com/wouldbe-cli/wouldbe/tree
            - github.com/wouldbe-cli/wouldbe/internal/hint
            - github.com/wouldbe-cli/wouldbe/internal/text
          deny:
            - {pkg: github.com/wouldbe-cli/wouldbe, desc: back ends know only overlay and tree}
        bottom:
          files: ["**/overlay/**", "**/diff/**", "**/tree/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/wouldbe-cli/wouldbe/tree
            - github.com/wouldbe-cli/wouldbe/internal/fsxattr
            - github.com/wouldbe-cli/wouldbe/internal/hint
            - github.com/wouldbe-cli/wouldbe/internal/text
          deny:
            - {pkg: github.com/wouldbe-cli/wouldbe, desc: this is a bottom layer}
