# Shared by the scripts here: where the guest is cached, and a private apt directory.
# shellcheck shell=bash

cache=${XDG_CACHE_HOME:-$HOME/.cache}/wouldbe-vm
PATH=$PATH:/usr/sbin:/sbin

die() {
	echo "test/vm: $*" >&2
	exit 2
}

need() { # PROGRAM DEBIAN-PACKAGE
	command -v "$1" >/dev/null || die "needs $1: apt-get install $2"
}

# ZFS is in contrib, which few machines enable, so apt runs on its own lists and sources in $work.
# Its package database is empty, so that it resolves dependencies for the guest, not for the host.
guest_apt() {
	"$1" -qq -o Dir::Etc::SourceList="$work/apt/sources.list" -o Dir::Etc::SourceParts=/dev/null \
		-o Dir::State="$work/apt" -o Dir::State::status="$work/apt/status" -o Dir::Cache="$work/apt" \
		-o APT::Sandbox::User="$(id -un)" -o APT::Install-Recommends=false "${@:2}"
}

start_apt() {
	need apt-get apt
	mkdir -p "$work"/apt/{lists,archives}/partial
	: >"$work/apt/status"
	# shellcheck disable=SC2016 # apt expands these
	apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Origin: Debian' 'Identifier: Packages' |
		awk '$2 ~ /^bookworm(-security|-updates)?$/ {
			print "deb [arch=amd64 signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]", $1, $2, "main contrib"
		}' | sort -u >"$work/apt/sources.list"
	[[ -s $work/apt/sources.list ]] || die "needs apt sources for Debian 12: run apt-get update on such a machine"
	guest_apt apt-get update
}

unpack() { # DIRECTORY DEB...
	local deb
	for deb in "${@:2}"; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$1"
	done
}
