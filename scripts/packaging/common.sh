# shellcheck shell=sh
# What the packaging scripts share. The Makefile runs them from the top of the tree, and sets
# BUILD and VERSION.

fail() {
	printf '%s: %s\n' "${0##*/}" "$1" >&2
	exit 1
}

# An unpacked archive may lie inside somebody else's repository, which does not count.
is_checkout() {
	[ -e .git ] && git rev-parse --verify -q HEAD >/dev/null 2>&1
}

# The time to stamp on files, so that the same sources give the same bytes.
source_time() {
	if [ -n "${SOURCE_DATE_EPOCH:-}" ]; then
		echo "$SOURCE_DATE_EPOCH"
	elif is_checkout; then
		git log -1 --no-show-signature --format=%ct
	else
		stat -c %Y Makefile
	fi
}
