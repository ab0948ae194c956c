# shellcheck shell=sh
# What the comparisons of orders share. All get the same traces, and lld 22 links them all.
. "$SOURCE/scripts/bench/common.sh"
export LLD_VERSION=22
PROGRAMS=${PROGRAMS:-driver toolbox front}
TOOLBOX=$SOURCE/tests/workloads/rust-toolbox
FRONT=$SOURCE/tests/workloads/clang-front-end

link_toolbox() {
	"$TOOLBOX/link" "$BUILD/bench/crates" "$@"
}

link_front() {
	cp "$FRONT"/sample.* .
	"$FRONT/link" front.o "$@"
}

# set_up PROGRAM: links it, and lists its runs in ./recorded and ./unrecorded. It sets `workload`.
# shellcheck disable=SC2034 # for the parts
set_up() {
	case $1 in
	driver)
		workload=$WORKLOAD
		list_scenarios
		mv five recorded
		mv riscv unrecorded
		;;
	toolbox) workload=$TOOLBOX && cp "$workload"/*recorded . ;;
	front) workload=$FRONT && cp "$workload"/*recorded . ;;
	*) echo "bench: there is no program \"$1\"; see docs/performance.md" >&2 && exit 2 ;;
	esac
	"link_$1" "$1"
}

# link_by PROGRAM NAME: links ./NAME with NAME.order.
link_by() {
	"link_$1" "$2" "-Wl,--symbol-ordering-file=$PWD/$2.order,--no-warn-symbol-ordering"
}

# link_each_way PROGRAM RUNS: records the runs in runs.onset, and links ./by-llvm, ./by-lld and ./by-onset.
link_each_way() {
	rm -f runs.onset
	record_runs "$1" "$2" runs.onset
	# Whole traces, which llvm-profdata's own merge would have sampled and cut.
	onset merge -q --module "$1" -o runs.profdata runs.onset
	llvm-profdata-22 order runs.profdata -o by-llvm.order
	# shellcheck disable=SC2086 # a list of options
	onset order ${ORDER_OPTIONS-} runs.onset -o by-onset.order 2>summary || { cat summary; exit 1; }
	link_by "$1" by-llvm
	link_by "$1" by-onset
	"link_$1" by-lld "-Wl,--irpgo-profile=$PWD/runs.profdata,--bp-startup-sort=function"
}

# start_table TITLE NAME...
start_table() {
	heading "$1"
	shift
	printf '  %-50s' 'summed cold major faults'
	printf ' %10s' "$@" profdata lld onset ratio
	echo
}

# score DISK ROUNDS RUNS LABEL [PROGRAM...]: the ratio is onset's to the better of LLVM's two.
score() {
	disk=$1 rounds=$2 runs=$3 label=$4
	shift 4
	cold_runs "$disk" "$rounds" "$runs" "$@" by-llvm by-lld by-onset >results
	awk -v label="$label" -v count=$(($# + 3)) '
		{ for (field = 1; field <= count; field++) sum[field] += $field }
		END {
			printf "  %-50s", label
			for (field = 1; field <= count; field++) printf " %10d", sum[field]
			better = sum[count - 2] < sum[count - 1] ? sum[count - 2] : sum[count - 1]
			printf " %10.2f\n", sum[count] / better
		}' results
}
