# Read by tools/dist/build, from the staged tree of one architecture.
name: wouldbe
arch: ${GOARCH}
version: ${PACKAGE_VERSION}
version_schema: none
section: utils
license: MIT
maintainer: The wouldbe project <maintainers@wouldbe.invalid>
description: |-
  Copy-on-write workspaces for commands and coding agents
  Runs a command on a copy-on-write view of the machine, shows what it
  changed, and commits all of it, some of it, or none.
recommends: [git]
contents:
  - {src: bin/wouldbe, dst: /usr/bin/wouldbe}
  - {src: share/man/man1/*, dst: /usr/share/man/man1/}
  - {src: share/doc/wouldbe, dst: /usr/share/doc/wouldbe, type: tree}
  - {src: share/wouldbe/apparmor/wouldbe, dst: /usr/share/wouldbe/apparmor/wouldbe}
  - {src: share/bash-completion/completions/wouldbe, dst: /usr/share/bash-completion/completions/wouldbe}
  - {src: share/fish/vendor_completions.d/wouldbe.fish, dst: /usr/share/fish/vendor_completions.d/wouldbe.fish}
  - {src: share/zsh/site-functions/_wouldbe, dst: /usr/share/zsh/vendor-completions/_wouldbe, packager: deb}
  - {src: share/zsh/site-functions/_wouldbe, dst: /usr/share/zsh/site-functions/_wouldbe, packager: rpm}
overrides:
  deb:
    scripts:
      postinstall: ../../../packaging/deb/postinst
      preremove: ../../../packaging/deb/prerm
