#include "collector/analysis/code_sites.h"

#include "collector/analysis/system_code.h"
#include "formats/model/faults.h"

static const char *path_of(const struct trace_set *set, struct trace_frame frame)
{
	return trace_text(set, set->areas[frame.area].path);
}

static const char *name_of(const struct trace_set *set, struct trace_frame frame)
{
	return trace_text(set, frame_function(set, frame));
}

bool frame_is_own_code(const struct trace_set *set, struct trace_frame frame)
{
	return !area_is_probe(set, frame.area) && !path_is_system_code(path_of(set, frame));
}

static bool is_go_runtime(const char *name)
{
	static const char *const prefixes[] = { "runtime.", "runtime/", "syscall.", "internal/" };

	for (size_t index = 0; name && index < COUNT_OF(prefixes); index++)
		if (!strncmp(name, prefixes[index], strlen(prefixes[index])))
			return true;
	return false;
}

/* A static program and Go have the functions that block in their own module. */
static bool is_blocking_routine(const char *name)
{
	static const char *const prefixes[] = { "__", "_IO_", "pthread_", "sem_" };
	static const char *const names[] = {
		"clock_nanosleep", "nanosleep", "usleep", "sleep",  "read",	  "write",
		"wait4",	   "waitpid",	"wait",	  "flock",  "fcntl",	  "poll",
		"ppoll",	   "select",	"recv",	  "accept", "epoll_wait", "syscall",
	};

	for (size_t index = 0; name && index < COUNT_OF(prefixes); index++)
		if (!strncmp(name, prefixes[index], strlen(prefixes[index])))
			return true;
	for (size_t index = 0; name && index < COUNT_OF(names); index++)
		if (!strcmp(name, names[index]))
			return true;
	return is_go_runtime(name);
}

const char loader_searching[] = "searching for";
const char loader_mapping[] = "mapping";
const char loader_relocating[] = "relocating";
const char loader_binding[] = "binding";
static const char loader_at_work[] = "dynamic linking";

bool is_named_function(const char *function)
{
	return function && !strstr(function, "+0x");
}

bool is_loader_work(const char *action)
{
	return action == loader_searching || action == loader_mapping ||
	       action == loader_relocating || action == loader_binding || action == loader_at_work;
}

static const char *find_outermost(const struct trace_set *set, struct trace_stack stack)
{
	const char *entry = name_of(set, stack.frames[stack.depth - 1]);
	uint32_t index = stack.depth;

	/* The program's entry point is the one frame of its own around the C library's start. */
	index -= (entry && !strcmp(entry, "_start")) ||
		 (index > 1 && !frame_is_own_code(set, stack.frames[index - 2]));
	if (!index || frame_is_own_code(set, stack.frames[index - 1]))
		return NULL;
	while (index && !frame_is_own_code(set, stack.frames[index - 1]))
		index--;
	return index ? name_of(set, stack.frames[index - 1]) : NULL;
}

struct code_site site_of_stack(const struct trace_set *set, struct trace_stack stack, bool is_wait)
{
	struct code_site site = { 0 };
	uint32_t index = 0;
	bool blocks_by_itself;

	if (!stack.depth)
		return site;
	/* The probe reads the clock in the vDSO. */
	site.is_probe =
		area_is_probe(set, stack.frames[0].area) ||
		(stack.depth > 1 && !strcmp(path_of(set, stack.frames[0]) ?: "", "[vdso]") &&
		 area_is_probe(set, stack.frames[1].area));
	site.outermost = find_outermost(set, stack);
	for (; index < stack.depth && !frame_is_own_code(set, stack.frames[index]); index++) {
		const struct trace_frame frame = stack.frames[index];

		if (path_is_loader(path_of(set, frame)) && site.loader_work != loader_binding)
			site.loader_work = strcmp(name_of(set, frame) ?: "", LOADER_SYMBOL_LOOKUP)
						   ? loader_at_work
						   : loader_binding;
		site.library_call = name_of(set, frame) ?: site.library_call;
	}
	blocks_by_itself = is_wait && !index;
	while (blocks_by_itself && index + 1 < stack.depth &&
	       is_blocking_routine(name_of(set, stack.frames[index])))
		index++;
	/* Past the C library's own start or end, only the entry point is left. */
	if (index == stack.depth || (index + 1 == stack.depth && site.library_call &&
				     strstr(site.library_call, "__libc_start_main"))) {
		site.module = path_of(set, stack.frames[0]);
		site.library_call = name_of(set, stack.frames[0]);
	} else {
		site.module = path_of(set, stack.frames[index]);
		site.function = name_of(set, stack.frames[index]);
		/* An idle thread of Go's waits for all goroutines at once, and names none. Nothing
		 * leads out of musl's frames. */
		if (blocks_by_itself ? is_blocking_routine(site.function)
				     : is_wait && is_go_runtime(site.function))
			site.function = NULL;
		site.is_guess = index >= stack.depth - stack.guessed;
	}
	return site;
}
