version: "2"
run:
  tests: true
  build-tags: [faults, guests, zfsvm]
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
      # One rule for each row of the table in docs/architecture.md, from the bottom up. A row may import
      # only what it lists, so a new package cannot be used until it has been given a row.
      rules:
        everywhere:
          deny:
            - {pkg: charm.land/lipgloss, desc: it runs tmux when imported}
        words:
          files: ["**/internal/hint/*.go", "**/internal/text/*.go", "**/internal/fault/*.go", "**/internal/fsxattr/*.go", "**/internal/program/*.go", "**/internal/tcptable/*.go", "**/internal/packages/*.go", "**/internal/bisect/*.go", "**/internal/sshd/*.go", "**/internal/accept/*.go", "!$test"]
          list-mode: lax
          deny: &rest [{pkg: github.com/wouldbe-cli/wouldbe, desc: "imports point down the table in docs/architecture.md"}]
        files:
          files: ["**/tree/*.go", "**/diff/*.go", "**/internal/store/*.go", "!$test"]
          list-mode: lax
          allow: [
            &hint github.com/wouldbe-cli/wouldbe/internal/hint,
            &text github.com/wouldbe-cli/wouldbe/internal/text,
            &fsxattr github.com/wouldbe-cli/wouldbe/internal/fsxattr,
            &fault github.com/wouldbe-cli/wouldbe/internal/fault]
          deny: *rest
        storage:
          files: ["**/overlay/*.go", "**/internal/blob/*.go", "**/internal/clock/*.go", "**/internal/disk/*.go", "**/internal/revert/*.go", "**/internal/blame/*.go", "**/internal/mergetool/*.go", "**/internal/ide/*.go", "**/internal/excerpt/*.go", "**/internal/notify/*.go", "**/internal/secret/*.go", "**/internal/token/*.go", "!$test"]
          list-mode: lax
          allow: [
            *hint, *text, *fault,
            &tree github.com/wouldbe-cli/wouldbe/tree,
            &diff github.com/wouldbe-cli/wouldbe/diff,
            &program github.com/wouldbe-cli/wouldbe/internal/program,
            &store github.com/wouldbe-cli/wouldbe/internal/store]
          deny: *rest
        sources:
          files: ["**/snapshot/*.go", "**/internal/gitrepo/*.go", "**/internal/relocate/*.go", "**/internal/activity/*.go", "**/internal/agent/*.go", "**/internal/pnpm/*.go", "**/internal/proxy/*.go", "**/internal/question/*.go", "**/internal/hooks/*.go", "**/internal/inuse/*.go", "**/internal/screen/*.go", "**/internal/outbox/*.go", "**/internal/outline/*.go", "!$test"]
          list-mode: lax
          allow: [
            *hint, *text, *fault, *tree, *diff, *store,
            &overlay github.com/wouldbe-cli/wouldbe/overlay,
            &blob github.com/wouldbe-cli/wouldbe/internal/blob,
            &accept github.com/wouldbe-cli/wouldbe/internal/accept,
            &clock github.com/wouldbe-cli/wouldbe/internal/clock,
            &notify github.com/wouldbe-cli/wouldbe/internal/notify,
            &disk github.com/wouldbe-cli/wouldbe/internal/disk,
            &secret github.com/wouldbe-cli/wouldbe/internal/secret,
            &revert github.com/wouldbe-cli/wouldbe/internal/revert]
          deny: *rest
        engines:
          files: ["**/internal/base/*.go", "**/internal/frozen/*.go", "**/internal/mtime/*.go", "**/internal/policy/*.go", "**/internal/sandbox/*.go", "**/internal/risk/*.go", "**/internal/terminal/*.go", "!$test"]
          list-mode: lax
          allow: [
            *hint, *text, *fault, *tree, *diff, *store, *overlay, *blob, *clock, *disk, *secret, *revert, *accept,
            &snapshot github.com/wouldbe-cli/wouldbe/snapshot,
            &gitrepo github.com/wouldbe-cli/wouldbe/internal/gitrepo,
            &relocate github.com/wouldbe-cli/wouldbe/internal/relocate,
            &activity github.com/wouldbe-cli/wouldbe/internal/activity,
            &agent github.com/wouldbe-cli/wouldbe/internal/agent,
            &pnpm github.com/wouldbe-cli/wouldbe/internal/pnpm,
            &proxy github.com/wouldbe-cli/wouldbe/internal/proxy,
            &question github.com/wouldbe-cli/wouldbe/internal/question,
            &hooks github.com/wouldbe-cli/wouldbe/internal/hooks,
            &inuse github.com/wouldbe-cli/wouldbe/internal/inuse,
            &screen github.com/wouldbe-cli/wouldbe/internal/screen,
            &outline github.com/wouldbe-cli/wouldbe/internal/outline,
            *program,
            &tcptable github.com/wouldbe-cli/wouldbe/internal/tcptable,
            &token github.com/wouldbe-cli/wouldbe/internal/token,
            &packages github.com/wouldbe-cli/wouldbe/internal/packages,
            github.com/wouldbe-cli/wouldbe/internal/sandbox/]
          deny: *rest
        changes:
          files: ["**/internal/change/*.go", "**/internal/commit/*.go", "**/internal/checkpoint/*.go", "**/internal/state/*.go", "**/internal/bundle/*.go", "**/internal/oci/*.go", "!$test"]
          list-mode: lax
          allow: [
            *fsxattr,
            *hint, *text, *fault, *tree, *diff, *store, *overlay, *blob, *clock, *disk, *secret, *revert, *snapshot,
            *gitrepo, *relocate, *activity, *agent, *pnpm, *proxy, *inuse,
            &base github.com/wouldbe-cli/wouldbe/internal/base,
            &frozen github.com/wouldbe-cli/wouldbe/internal/frozen,
            &mtime github.com/wouldbe-cli/wouldbe/internal/mtime,
            &policy github.com/wouldbe-cli/wouldbe/internal/policy,
            &sandbox github.com/wouldbe-cli/wouldbe/internal/sandbox,
            &risk github.com/wouldbe-cli/wouldbe/internal/risk]
          deny: *rest
        head:
          files: ["**/internal/head/*.go", "!$test"]
          list-mode: lax
          allow: [
            *hint, *text, *fault, *tree, *diff, *store, *overlay, *blob, *clock, *disk, *secret, *revert, *snapshot,
            *gitrepo, *relocate, *activity, *agent, *pnpm, *proxy, *inuse, *base, *frozen, *mtime, *policy, *sandbox, *risk,
            *outline,
            &outbox github.com/wouldbe-cli/wouldbe/internal/outbox,
            &change github.com/wouldbe-cli/wouldbe/internal/change,
            &commit github.com/wouldbe-cli/wouldbe/internal/commit,
            &checkpoint github.com/wouldbe-cli/wouldbe/internal/checkpoint,
            &state github.com/wouldbe-cli/wouldbe/internal/state,
            &bundle github.com/wouldbe-cli/wouldbe/internal/bundle,
            &oci github.com/wouldbe-cli/wouldbe/internal/oci]
          deny: *rest
        plan:
          files: ["**/internal/plan/*.go", "**/internal/feedback/*.go", "!$test"]
          list-mode: lax
          allow: [
            *hint, *text, *fault, *tree, *diff, *store, *overlay, *blob, *clock, *disk, *secret, *revert, *snapshot,
            *gitrepo, *relocate, *activity, *agent, *pnpm, *proxy, *inuse, *base, *frozen, *mtime, *policy, *sandbox, *risk,
            *change, *commit, *checkpoint, *state, *bundle, *oci, *outline,
            &excerpt github.com/wouldbe-cli/wouldbe/internal/excerpt,
            &head github.com/wouldbe-cli/wouldbe/internal/head]
          deny: *rest
        oplog:
          files: ["**/internal/oplog/*.go", "!$test"]
          list-mode: lax
          allow: [
            *hint, *text, *fault, *tree, *diff, *store, *overlay, *blob, *clock, *disk, *secret, *revert, *snapshot,
            *gitrepo, *relocate, *activity, *agent, *pnpm, *proxy, *inuse, *base, *frozen, *mtime, *policy, *sandbox, *risk,
            *change, *commit, *checkpoint, *state, *bundle, *oci, *head,
            &plan github.com/wouldbe-cli/wouldbe/internal/plan]
          deny: *rest
        runs:
          files: ["**/internal/runner/*.go", "**/internal/transfer/*.go", "**/internal/move/*.go", "!$test"]
          list-mode: lax
          allow: [
            *hint, *text, *fault, *tree, *diff, *store, *overlay, *blob, *clock, *disk, *secret, *revert, *snapshot,
            *gitrepo, *relocate, *activity, *agent, *pnpm, *proxy, *outline, *inuse, *base, *frozen, *mtime, *policy, *sandbox, *risk,
            *change, *commit, *checkpoint, *state, *bundle, *oci, *head, *plan, *question, *hooks, *outbox, *program, *token,
            github.com/wouldbe-cli/wouldbe/internal/vm$,
            &oplog github.com/wouldbe-cli/wouldbe/internal/oplog]
          deny: *rest
        session:
          files: ["**/session/*.go", "!$test"]
          list-mode: lax
          allow: [
            *hint, *text, *fault, *tree, *diff, *store, *overlay, *blob, *clock, *disk, *secret, *revert, *snapshot,
            *gitrepo, *relocate, *activity, *agent, *pnpm, *proxy, *inuse, *base, *frozen, *mtime, *policy, *sandbox, *risk,
            *change, *commit, *checkpoint, *state, *bundle, *oci, *head, *plan, *oplog, *question,
            *screen, *notify, *hooks, *outbox, github.com/wouldbe-cli/wouldbe/internal/terminal,
            github.com/wouldbe-cli/wouldbe/internal/bisect, github.com/wouldbe-cli/wouldbe/internal/blame, github.com/wouldbe-cli/wouldbe/internal/sshd,
            github.com/wouldbe-cli/wouldbe/internal/vm$,
            &feedback github.com/wouldbe-cli/wouldbe/internal/feedback,
            &runner github.com/wouldbe-cli/wouldbe/internal/runner,
            &transfer github.com/wouldbe-cli/wouldbe/internal/transfer,
            &move github.com/wouldbe-cli/wouldbe/internal/move]
          deny: *rest
        tui:
          files: ["**/tui/*.go", "!$test"]
          list-mode: lax
          allow: [*hint, *text, *tree, *diff, *excerpt, *packages, github.com/wouldbe-cli/wouldbe/internal/blame]
          deny: *rest
        front:
          files: ["**/internal/report/*.go", "**/internal/board/*.go", "**/internal/try/*.go", "!$test"]
          list-mode: lax
          allow: [
            *hint, *text, *tree, *diff, *store, *packages,
            &session github.com/wouldbe-cli/wouldbe/session]
          deny: *rest
        cmd:
          files: ["**/cmd/**", "!$test"]
          list-mode: lax
          allow: [
            *hint, *text, *tree, *diff, *store, *clock, *session,
            &tui github.com/wouldbe-cli/wouldbe/tui,
            &report github.com/wouldbe-cli/wouldbe/internal/report,
            &board github.com/wouldbe-cli/wouldbe/internal/board,
            github.com/wouldbe-cli/wouldbe/internal/ide, github.com/wouldbe-cli/wouldbe/internal/mergetool,
            &try github.com/wouldbe-cli/wouldbe/internal/try]
          deny: *rest
        # The parts of internal/sandbox have an order of their own.
        sandbox-wire:
          files: ["**/internal/sandbox/wire/*.go", "!$test"]
          list-mode: lax
          deny: *rest
        sandbox-acl:
          files: ["**/internal/sandbox/acl/*.go", "**/internal/sandbox/rootfs/*.go", "**/internal/sandbox/launch/*.go", "!$test"]
          list-mode: lax
          allow: [
            *tree, *overlay,
            &wire github.com/wouldbe-cli/wouldbe/internal/sandbox/wire]
          deny: *rest
        sandbox-trap:
          files: ["**/internal/sandbox/trap/*.go", "**/internal/sandbox/layout/*.go", "!$test"]
          list-mode: lax
          allow: [
            *tree, *overlay, *wire,
            &acl github.com/wouldbe-cli/wouldbe/internal/sandbox/acl,
            &rootfs github.com/wouldbe-cli/wouldbe/internal/sandbox/rootfs]
          deny: *rest
        sandbox-supervisor:
          files: ["**/internal/sandbox/supervisor/*.go", "!$test"]
          list-mode: lax
          allow: [
            *tree, *overlay, *wire, *acl, *rootfs, *program,
            &launch github.com/wouldbe-cli/wouldbe/internal/sandbox/launch,
            &trap github.com/wouldbe-cli/wouldbe/internal/sandbox/trap]
          deny: *rest
        # So have those of internal/vm.
        vm-protocol:
          files: ["**/internal/vm/mux/*.go", "**/internal/vm/protocol/*.go", "**/internal/vm/sudo/*.go", "!$test"]
          list-mode: lax
          allow: [&mux github.com/wouldbe-cli/wouldbe/internal/vm/mux]
          deny: *rest
        vm-parts:
          files: ["**/internal/vm/kernel/*.go", "**/internal/vm/qemu/*.go", "**/internal/vm/loopback/*.go", "**/internal/vm/leader/*.go", "!$test"]
          list-mode: lax
          allow: [
            *hint, *text, *store, *tcptable, *accept, *wire, *launch, *mux,
            &protocol github.com/wouldbe-cli/wouldbe/internal/vm/protocol]
          deny: *rest
        vm-processes:
          files: ["**/internal/vm/driver/*.go", "**/internal/vm/relay/*.go", "**/internal/vm/guest/*.go", "!$test"]
          list-mode: lax
          allow: [
            *hint, *text, *wire, *mux, *protocol, github.com/wouldbe-cli/wouldbe/internal/sandbox/supervisor,
            github.com/wouldbe-cli/wouldbe/internal/vm/qemu,
            github.com/wouldbe-cli/wouldbe/internal/vm/loopback,
            github.com/wouldbe-cli/wouldbe/internal/vm/leader]
          deny: *rest
        vm:
          files: ["**/internal/vm/*.go", "!$test"]
          list-mode: lax
          allow: [*hint, *sandbox, github.com/wouldbe-cli/wouldbe/internal/vm/]
          deny: *rest
