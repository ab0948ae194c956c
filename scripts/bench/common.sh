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

# record_runs PROGRAM RUNS TRACE: records the program with each line of the file RUNS as arguments.
record_runs() (
	set -f
	while read -r arguments; do
		# shellcheck disable=SC2086 # a list of words
		onset record -q --append -o "$3" -- "./$1" $arguments >log 2>&1 ||
			{ cat log >&2; exit 1; }
	done <"$2"
)

# The read-ahead in KiB of the disk that holds this folder. A partition has its disk's.
own_read_ahead() {
	device=/sys/dev/block/$(stat -c %Hd:%Ld .)
	cat "$device/queue/read_ahead_kb" "$device/../queue/read_ahead_kb" 2>/dev/null || true
}

# The disks to measure on: "own", and a scratch disk for each read-ahead in $READ_AHEAD_KIB.
# shellcheck disable=SC2034 # for the parts
DISKS="own ${READ_AHEAD_KIB:-}"

disk_name() {
	if [ "$1" = own ]; then
		echo "this disk, $(own_read_ahead | grep . || echo unknown) KiB"
	else
		echo "scratch disk, $1 KiB"
	fi
}

# cold_runs DISK ROUNDS RUNS PROGRAM...: for each line of the file RUNS, a line with the cold major
# faults of each program, and then its cold time over the first's. DISK may also be guest-KIB.
cold_runs() (
	disk=$1 rounds=$2 runs=$3
	shift 3
	elsewhere="./cold-runs $rounds $runs $(printf 'disk/%s ' "$@")"
	cp "$SOURCE/scripts/bench/cold-runs" .
	case $disk in
	own) ./cold-runs "$rounds" "$runs" "$@" ;;
	guest-*) "$SOURCE/scripts/bench/old-kernel" "${disk#guest-}" "$@" -- "$elsewhere" ;;
	*) "$SOURCE/scripts/bench/scratch-disk.py" "$disk" "$@" -- sh -c "$elsewhere" ;;
	esac
)

# Writes the runs of the five training scenarios to ./five, and riscv's to ./riscv.
list_scenarios() {
	for scenario in start parse opt x86 aarch64; do
		printf '%s\n' "$(scenario_arguments $scenario)"
	done >five
	scenario_arguments riscv >./riscv
}
