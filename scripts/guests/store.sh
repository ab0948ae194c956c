# shellcheck shell=sh
# For what a guest boots from: a store that all checkouts use, and apt for Debian's $architecture.
PATH=$PATH:/usr/sbin:/sbin

# private_apt get|cache ARGUMENT...: with this machine's sources but a state of its own, so it installs
# nothing and needs no root.
private_apt() {
	tool=apt-$1
	shift
	"$tool" -qq -o Dir::State::lists="$PWD/apt/lists" -o Dir::State::status=/dev/null \
		-o Dir::State::extended_states="$PWD/apt/states" -o Dir::Cache="$PWD/apt" \
		-o Debug::NoLocking=true -o APT::Sandbox::User="$(id -un)" \
		-o APT::Architecture="${architecture:?}" -o APT::Architectures="$architecture" "$@"
}

# stored NAME FUNCTION: prints the folder that the function fills, from within, if it is not there yet.
# Checkouts share it as long as the calling script is the same in them.
stored() {
	store=${ONSET_GUESTS:-${XDG_CACHE_HOME:-$HOME/.cache}/onset-guests}
	folder=$store/$1-$(cksum <"$0" | cut -d ' ' -f 1)
	mkdir -p "$store"
	exec 9>"$folder.lock"
	flock 9
	if [ ! -d "$folder" ]; then
		echo "Making $folder from Debian's packages for $architecture" >&2
		rm -rf "$folder.partial"
		mkdir -p "$folder.partial/apt/lists/partial" "$folder.partial/apt/archives/partial"
		(
			cd "$folder.partial" || exit
			# One source without it is no reason to stop: the download says if it matters.
			private_apt get update || true
			"$2"
			rm -r apt
		) >&2
		mv "$folder.partial" "$folder"
	fi
	echo "$folder"
}
