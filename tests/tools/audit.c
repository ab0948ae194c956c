/*
 * Checks the first image of a trace against a witness that shares nothing with the probe.
 *
 *   audit set TRACE CALLGRIND_FILE    which functions ran, in every module
 *   audit order TRACE COMMAND...      in which order, in the executable, by breakpoints
 *   audit share TRACE COMMAND...      the same for 99% of the addresses on standard input
 *   audit watch FIFO PROGRAM          writes a CALLGRIND_FILE for a run that await_witness.c holds
 *
 * It prints its figures, and exits with 1 if the trace differs.
 */
#include "collector/binary/plan.h"
#include "collector/binary/unarmable.h"
#include "formats/native/reader.h"

#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

struct address_entry {
	uint64_t key;
	uint8_t value;
};

struct binary {
	struct elf_file file;
	struct symbol_table symbols;
	struct planned_function *armed;
};

struct tally {
	size_t entered, recorded, missing, invented;
};

static struct trace_set set;

static struct binary open_binary(const char *path)
{
	uint32_t skipped[SKIP_REASON_COUNT] = { 0 };
	struct coverage coverage = { 0 };
	struct debug_reference reference;
	struct armed_layout layout = { 0 };
	struct binary binary = { 0 };

	if (elf_file_open(&binary.file, open(path, O_RDONLY | O_CLOEXEC)))
		errx(2, "cannot read %s", path);
	elf_file_debug_reference(&binary.file, &reference);
	symbol_table_read(&binary.symbols, &binary.file, &reference, path);
	if (!unarmable_reason_find(&binary.file, &binary.symbols, &layout))
		binary.armed = plan_functions(&binary.file, &binary.symbols, COPY_FIRST_CALLS,
					      skipped, &coverage, NULL, NULL)
				       .functions;
	arrfree(coverage.skipped_names);
	return binary;
}

static uint64_t *recorded_in(text_id path)
{
	uint64_t *addresses = NULL;

	for (struct call_reader calls = calls_read(&set.images[0].calls); calls_next(&calls);) {
		const struct trace_function *function = &set.functions[calls.call.function];

		if (set.modules[function->module].path == path)
			arrput(addresses, function->address);
	}
	return addresses;
}

/* The file must come from --dump-instr=yes --compress-pos=no --compress-strings=no. */
static struct address_entry *executed_in(const char *callgrind_path, const char *module)
{
	struct address_entry *executed = NULL;
	FILE *file = fopen(callgrind_path, "re");
	bool is_ours = false;
	char *line = NULL;
	size_t size = 0;

	while (file && getline(&line, &size, file) > 0) {
		line[strcspn(line, "\n")] = '\0';
		if (!strncmp(line, "ob=", 3))
			is_ours = !strcmp(line + 3, module);
		else if (is_ours && !strncmp(line, "0x", 2))
			hmput(executed, strtoull(line, NULL, 16), 1);
	}
	if (!file || fclose(file))
		err(2, "%s", callgrind_path);
	free(line);
	return executed;
}

static void audit_module(text_id path, const char *callgrind_path, struct tally *tally)
{
	struct address_entry *executed = executed_in(callgrind_path, trace_text(&set, path));
	struct address_entry *recorded = NULL, *entered = NULL;
	const struct binary binary = open_binary(trace_text(&set, path));
	uint64_t *addresses = recorded_in(path);

	array_each(address, addresses) {
		hmput(recorded, *address, 1);
		if (!hmget(executed, *address) && ++tally->invented)
			warnx("invented: %s+%#" PRIx64, trace_text(&set, path), *address);
	}
	array_each(function, binary.armed) {
		const uint64_t address = function->range.start;

		if (!hmget(executed, address))
			continue;
		hmput(entered, address, 1);
		if (!hmget(recorded, address) && ++tally->missing)
			warnx("missing: %s+%#" PRIx64, trace_text(&set, path), address);
	}
	array_each(symbol, binary.symbols.symbols)
		if (symbol_is_function(symbol) && hmget(executed, symbol->address))
			hmput(entered, symbol->address, 1);
	tally->entered += hmlenu(entered);
	tally->recorded += hmlenu(recorded);
}

static int audit_set(const char *callgrind_path)
{
	struct tally tally = { 0 };

	array_each(load, set.images[0].loads)
		audit_module(set.modules[load->module].path, callgrind_path, &tally);
	printf("%zu entered, %zu recorded (%.2f%%), %zu missing, %zu invented\n", tally.entered,
	       tally.recorded, 100.0 * (double)tally.recorded / (double)tally.entered,
	       tally.missing, tally.invented);
	return tally.missing || tally.invented || !tally.recorded;
}

static int open_proc(int pid, const char *name)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return open(path, (strcmp(name, "mem") ? O_RDONLY : O_RDWR) | O_CLOEXEC);
}

static uint64_t load_bias(int pid, const struct binary *binary)
{
	const int fd = open_proc(pid, "auxv");
	Elf64_auxv_t entry = { 0 };

	while (read(fd, &entry, sizeof(entry)) > 0 && entry.a_type != AT_ENTRY)
		;
	close(fd);
	return entry.a_un.a_val - binary->file.header.e_entry;
}

/* The instruction that traps, and how far past it the processor is when it stops. */
#ifdef __x86_64__
static const uint8_t breakpoint[] = { 0xcc }, stops_past = 1; /* int3 */
#define PROGRAM_COUNTER rip
#else
static const uint8_t breakpoint[] = { 0x00, 0x00, 0x20, 0xd4 }, stops_past = 0; /* brk #0 */
#define PROGRAM_COUNTER pc
#endif

static void poke(int memory, uint64_t address, const void *bytes)
{
	if (pwrite(memory, bytes, sizeof(breakpoint), (off_t)address) != sizeof(breakpoint))
		err(2, "cannot set a breakpoint");
}

/* A stopped process, with a breakpoint at each of these ELF addresses. */
struct watch {
	int pid, memory;
	uint64_t bias;
	struct {
		uint64_t key;
		struct {
			uint8_t original[sizeof(breakpoint)];
			bool is_hit;
		} value;
	} * places;
};

static struct watch start_watch(int pid, const struct binary *binary)
{
	return (struct watch){ pid, open_proc(pid, "mem"), load_bias(pid, binary), NULL };
}

static void add_breakpoint(struct watch *watch, uint64_t address)
{
	__typeof__(*watch->places) place = { .key = address };

	if (hmgeti(watch->places, address) >= 0)
		return;
	if (pread(watch->memory, place.value.original, sizeof(breakpoint),
		  (off_t)(watch->bias + address)) != sizeof(breakpoint))
		err(2, "cannot read the code");
	hmputs(watch->places, place);
	poke(watch->memory, watch->bias + address, breakpoint);
}

/* Runs it to its end, and returns an array of the places as they were hit. It must not fork. */
static uint64_t *finish_watch(struct watch *watch)
{
	uint64_t *order = NULL;
	int status;

	ptrace(PTRACE_CONT, watch->pid, 0, 0);
	for (int thread; (thread = waitpid(-1, &status, __WALL)) > 0;) {
		const bool is_event = status >> 16, is_trap = WSTOPSIG(status) == SIGTRAP;
		struct user_regs_struct registers;
		struct iovec all = { &registers, sizeof(registers) };

		if (!WIFSTOPPED(status))
			continue;
		if (is_trap && !is_event && !ptrace(PTRACE_GETREGSET, thread, NT_PRSTATUS, &all)) {
			const uint64_t address = registers.PROGRAM_COUNTER -= stops_past;
			__typeof__(watch->places) place =
				hmgetp(watch->places, address - watch->bias);

			/* Another thread may have hit it meanwhile. */
			if (!place->value.is_hit) {
				arrput(order, place->key);
				poke(watch->memory, address, place->value.original);
			}
			place->value.is_hit = true;
			ptrace(PTRACE_SETREGSET, thread, NT_PRSTATUS, &all);
		}
		ptrace(PTRACE_CONT, thread, 0, is_event || is_trap ? 0 : WSTOPSIG(status));
	}
	return order;
}

/* The command must not start threads. */
static uint64_t *watch_first_calls(const struct binary *binary, const uint64_t *starts,
				   char **command)
{
	const int pid = fork();
	struct watch watch;

	if (!pid) {
		ptrace(PTRACE_TRACEME, 0, 0, 0);
		dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
		_exit(execvp(command[0], command));
	}
	waitpid(pid, NULL, 0);
	watch = start_watch(pid, binary);
	array_each(start, starts)
		add_breakpoint(&watch, *start);
	return finish_watch(&watch);
}

/* Threads make each run differ, so this witnesses the very one that is being recorded. */
static int audit_watch(const char *fifo_path, const char *program)
{
	const struct binary binary = open_binary(program);
	const int fifo = open(fifo_path, O_RDONLY | O_CLOEXEC);
	struct watch watch;
	uint64_t *entered;
	int pid;

	if (read(fifo, &pid, sizeof(pid)) != sizeof(pid) ||
	    ptrace(PTRACE_SEIZE, pid, 0, PTRACE_O_TRACECLONE) ||
	    ptrace(PTRACE_INTERRUPT, pid, 0, 0))
		err(2, "cannot attach");
	waitpid(pid, NULL, 0);
	watch = start_watch(pid, &binary);
	array_each(symbol, binary.symbols.symbols)
		if (symbol_is_function(symbol))
			add_breakpoint(&watch, symbol->address);
	array_each(function, binary.armed)
		add_breakpoint(&watch, function->range.start);
	close(fifo);
	entered = finish_watch(&watch);
	printf("ob=%s\n", program);
	array_each(address, entered)
		printf("%#" PRIx64 "\n", *address);
	return 0;
}

static int audit_order(char **command)
{
	const struct binary binary = open_binary(trace_text(&set, set.images[0].exe));
	const uint64_t *recorded = recorded_in(set.images[0].exe), *truth;
	uint64_t *starts = NULL;
	size_t same = 0;

	array_each(function, binary.armed)
		arrput(starts, function->range.start);
	truth = watch_first_calls(&binary, starts, command);
	while (same < arrlenu(truth) && same < arrlenu(recorded) && truth[same] == recorded[same])
		same++;
	printf("%zu entered, %zu recorded, the first %zu in the same order\n", arrlenu(truth),
	       arrlenu(recorded), same);
	return !same || same != arrlenu(truth) || same != arrlenu(recorded);
}

static int audit_share(char **command)
{
	const struct binary binary = open_binary(trace_text(&set, set.images[0].exe));
	const uint64_t *recorded = recorded_in(set.images[0].exe), *truth;
	uint64_t *starts = NULL;
	size_t matched = 0;

	for (char line[32]; fgets(line, sizeof(line), stdin);)
		arrput(starts, strtoull(line, NULL, 16));
	truth = watch_first_calls(&binary, starts, command);
	/* A call that is invented, or out of order, stops the matching. */
	array_each(address, truth)
		if (matched < arrlenu(recorded) && recorded[matched] == *address)
			matched++;
		else
			warnx("not recorded: %#" PRIx64, *address);
	if (matched < arrlenu(recorded))
		warnx("invented or out of order: %#" PRIx64, recorded[matched]);
	printf("%zu entered, %zu recorded, %zu of them true and in order\n", arrlenu(truth),
	       arrlenu(recorded), matched);
	return !matched || matched < arrlenu(recorded) || 100 * matched < 99 * arrlenu(truth);
}

int main(int count, char **arguments)
{
	FILE *input;
	struct read_report report;
	struct error error;

	if (count == 4 && !strcmp(arguments[1], "watch"))
		return audit_watch(arguments[2], arguments[3]);
	input = count > 3 ? fopen(arguments[2], "re") : NULL;
	if (!input)
		errx(2,
		     "usage: audit set TRACE CALLGRIND_FILE | audit order|share TRACE COMMAND... | "
		     "audit watch FIFO PROGRAM");
	trace_set_init(&set);
	if (native_read(input, arguments[2], READ_ALL, &set, &report, &error) || !set.images)
		errx(2, "%s", set.images ? error.message : "the trace has no process");
	fclose(input);
	trace_sort_images(&set);
	if (!strcmp(arguments[1], "share"))
		return audit_share(arguments + 3);
	return !strcmp(arguments[1], "set") ? audit_set(arguments[3]) : audit_order(arguments + 3);
}
