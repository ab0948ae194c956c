#include "formats/base/intervals.h"

#include "formats/base/containers.h"
#include "formats/base/search.h"

#include <sys/param.h>

void intervals_add_all(struct interval **intervals, const struct interval *more)
{
	array_each(interval, more)
		arrput(*intervals, *interval);
}

static int earliest_first(const void *left, const void *right)
{
	return COMPARE(((const struct interval *)left)->start_ns,
		       ((const struct interval *)right)->start_ns);
}

/* Of the first `count`. */
static uint64_t length_of(const struct interval *intervals, size_t count)
{
	const struct interval *last = count ? &intervals[count - 1] : &(struct interval){ 0 };

	return last->earlier_ns + last->end_ns - last->start_ns;
}

void intervals_unite(struct interval *intervals)
{
	size_t kept = 0;

	if (!intervals)
		return;
	array_sort(intervals, earliest_first);
	array_each(interval, intervals) {
		if (kept && interval->start_ns < intervals[kept - 1].end_ns) {
			intervals[kept - 1].end_ns =
				MAX(intervals[kept - 1].end_ns, interval->end_ns);
		} else if (interval->start_ns < interval->end_ns) {
			interval->earlier_ns = length_of(intervals, kept);
			intervals[kept++] = *interval;
		}
	}
	stbds_header(intervals)->length = kept;
}

static size_t count_begun(const struct interval *intervals, uint64_t time_ns)
{
	return partition_point(one, intervals, arrlenu(intervals), one->start_ns < time_ns);
}

static uint64_t covered_until(const struct interval *intervals, uint64_t time_ns)
{
	const size_t begun = count_begun(intervals, time_ns);
	const uint64_t end_ns = begun ? intervals[begun - 1].end_ns : 0;

	return length_of(intervals, begun) - (end_ns - MIN(end_ns, time_ns));
}

uint64_t intervals_overlap(const struct interval *intervals, uint64_t start_ns, uint64_t end_ns)
{
	return intervals && start_ns < end_ns
		       ? covered_until(intervals, end_ns) - covered_until(intervals, start_ns)
		       : 0;
}

uint64_t intervals_within(const struct interval *intervals, uint64_t start_ns, uint64_t end_ns)
{
	size_t first, end;

	if (!intervals)
		return 0;
	first = count_begun(intervals, start_ns);
	end = partition_point(one, intervals, arrlenu(intervals), one->end_ns <= end_ns);
	return first < end ? length_of(intervals, end) - length_of(intervals, first) : 0;
}
