# shellcheck shell=sh
# What the benchmarks share.

WORKLOAD=$SOURCE/tests/workloads/llvm-driver

heading() {
	printf '\n%s\n' "$1"
}

link_driver() {
	cp "$WORKLOAD/input.ll" .
	"$WORKLOAD/link" "$@"
}

scenario_arguments() {
	case $1 in
	start) ;;
	parse | opt) echo "$1 input.ll" ;;
	x86) echo emit input.ll x86_64-linux-gnu ;;
	aarch64) echo emit input.ll aarch64-linux-gnu ;;
	riscv) echo emit input.ll riscv64-linux-gnu ;;
	esac
}

# write_loop FILE COUNT COMMAND
write_loop() {
	# shellcheck disable=SC2016 # for the loop to expand
	printf 'i=0; while [ $i -lt %s ]; do %s; i=$((i + 1)); done\n' "$2" "$3" >"$1"
}

# side_by_side 'LABEL|LABEL...' ROUNDS ::: COMMAND...: a line for each, with its ratio to the first.
side_by_side() {
	labels=$1
	rounds=$2
	shift 2
	interleave 1 "$@" >/dev/null # fills the caches
	interleave "$rounds" "$@" >figures
	awk -v labels="$labels" 'BEGIN { split(labels, label, "|") }
		{ printf "  %-44s %10.2f ms %6.2f x %5d MB\n", label[NR], $1, $2, $4 }' figures
}
