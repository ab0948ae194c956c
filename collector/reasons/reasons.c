#include "collector/reasons/reasons.h"

#include "collector/prepared/prepared.h"
#include "formats/model/system_calls.h"
#include "shm/events.h"
#include "shm/exec/unprobed.h"

static const struct reason *look_up(const struct reason *reasons, uint32_t count, uint32_t number)
{
	/* A static program may carry a later release's libonset.a. */
	static const struct reason unknown = {
		"other", "the probe gave a reason that this onset does not know"
	};

	if (number >= count)
		return &unknown;
	return reasons[number].code ? &reasons[number] : NULL;
}

const struct reason *reason_of_unprobed(uint32_t number)
{
	static const struct reason reasons[UNPROBED_COUNT] = {
		[UNPROBED_NONE] = { "out_of_reach",
				    "it ended before the probe started, or was out of reach" },
		[UNPROBED_STATIC] = { "static",
				      "it is statically linked, and the probe was not injected" },
		[UNPROBED_PRIVILEGED] = { "setuid", "it is setuid or setgid" },
		[UNPROBED_OTHER_MACHINE] = { "other_machine",
					     "it is 32-bit, or for another processor" },
		[UNPROBED_OTHER_LIBC] = { "other_libc",
					  "it uses a C library other than glibc or musl" },
		[UNPROBED_MUSL] = { "other_libc", "it uses a C library other than glibc, and the "
						  "probe was not injected" },
		[UNPROBED_INJECTION_REFUSED] = { "injection_refused",
						 "it is static or uses musl, and onset may not use "
						 "ptrace on it (Yama, seccomp or a debugger)" },
		[UNPROBED_PROBE_UNREADABLE] = { "probe_unreadable",
						"it cannot read the probe, as after a change of "
						"user (uid) or a chroot" },
		[UNPROBED_ONLY_LISTED] = { "only_listed",
					   "the loader only listed its libraries, as for ldd" },
		[UNPROBED_SANDBOXED] = { "parent_seccomp",
					 "its parent installed a seccomp filter" },
		[UNPROBED_OTHER_RECORDING] = { "other_recording", "another onset is recording it" },
		[UNPROBED_OTHER_USER] = { "other_user", "it runs as another user (uid)" },
		[UNPROBED_POOL_FULL] = { "pool_full",
					 "the pool was full: too many processes at once" },
		[UNPROBED_POOL_UNREACHABLE] = { "no_ring", "it could not map a ring: it is short "
							   "of descriptors or memory" },
		[UNPROBED_EMULATOR] = { "emulator", "it is qemu-user, so its guest's calls are not "
						    "seen; link the guest with libonset.a" },
	};

	return look_up(reasons, UNPROBED_COUNT, number);
}

const struct reason *reason_of_arm_status(uint32_t number)
{
	static const struct reason reasons[ARM_STATUS_COUNT] = {
		[ARM_UNREADABLE] = { "unreadable", "the process could not open it, or had no "
						   "descriptor to spare" },
		[ARM_NO_ANSWER] = { "no_answer", "the collector was stopped, or a seccomp filter "
						 "or a sandbox puts it out of reach" },
		[ARM_REPLACED] = { "replaced", "the file was replaced after it was loaded" },
		[ARM_UNVERIFIED] = { "unverified", "the process hides its memory map, so the file "
						   "cannot be verified" },
		[ARM_DEBUGGED] = { "debugged",
				   "the process runs under a debugger, a tracer or valgrind" },
		[ARM_NOT_PERMITTED] = { "no_writable_code",
					"the process may not map its armed copy, or patch it in "
					"place (seccomp, SELinux or PR_SET_MDWE)" },
		[ARM_NO_ROOM] = { "no_room_for_stubs",
				  "there is no free address space for its stubs" },
		[ARM_FIPS_MODE] = { "fips_mode", "GODEBUG asks for FIPS mode, in which Go "
						 "checksums its own code" },
	};

	return look_up(reasons, ARM_STATUS_COUNT, number);
}

const struct reason *reason_of_unarmable(uint32_t number)
{
	static const struct reason reasons[UNARMABLE_COUNT] = {
		[UNARMABLE_MALFORMED] = { "malformed_elf", "its ELF headers are malformed" },
		[UNARMABLE_OTHER_MACHINE] = { "other_machine",
					      "it is for another processor; build it with "
					      "-finstrument-functions and link libonset.a" },
		[UNARMABLE_TEXT_RELOCATIONS] = { "text_relocations",
						 "it has text relocations (TEXTREL); build it with "
						 "-fPIC" },
		[UNARMABLE_WRITABLE_TEXT] = { "writable_text", "its code shares a segment or page "
							       "with writable data" },
		[UNARMABLE_TOO_LARGE] = { "too_large",
					  "its code spans more than 1 GiB or four segments" },
		[UNARMABLE_GO] = { "go_code", "it holds Go code, which onset cannot arm without "
					      "the table of functions of Go 1.16 or later" },
		[UNARMABLE_SELF_CHECKING] = { "self_checking",
					      "it is a FIPS module, which checksums its own code" },
		[UNARMABLE_NOTHING_TO_ARM] = { "nothing_to_arm", "none of its functions has a "
								 "known extent and a safe start" },
	};

	return look_up(reasons, UNARMABLE_COUNT, number);
}

const struct reason *reason_of_note(uint32_t number)
{
	static const struct reason reasons[NOTE_COUNT] = {
		[NOTE_DISARMED] = { "disarmed", "functions disarmed, because the program made "
						"their code writable" },
		[NOTE_CODE_REPLACED] = { "code_replaced",
					 "functions whose first call may be missing, because the "
					 "program mapped their code anew" },
		[NOTE_TAKEN_BY_VFORK] = { "taken_by_vfork",
					  "functions that a vfork child called first, and that "
					  "this parent may have called unseen" },
		[NOTE_DLOPEN_UNSEEN] = { "dlopen_unseen", "libraries from dlopen are not traced: "
							  "the loader cannot be hooked" },
		[NOTE_STARTED_LATE] = { "started_late", "another library starts first, so early "
							"constructors may be missing" },
		[NOTE_SHELL_UNSEEN] = { "shell_unseen", "calls of system or popen whose shell "
							"could not be followed" },
		[NOTE_SANDBOXED] = { "seccomp", "it installed a seccomp filter, so later children "
						"are not probed" },
		[NOTE_CLOCK_FORBIDDEN] = { "clock_forbidden",
					   "it gave up the clock (strict seccomp or PR_SET_TSC), "
					   "and nothing after that is recorded" },
		[NOTE_RING_GIVEN_BACK] = { "ring_given_back", "its ring made way for mlockall, and "
							      "nothing after that is recorded" },
		[NOTE_OTHER_NETWORK] = { "other_network",
					 "it entered a network namespace, from which descendants "
					 "may not reach the collector" },
		[NOTE_SHARED_WITH_CHILD] = { "shared_memory_child",
					     "a child runs in its memory, and takes first calls "
					     "from it" },
		[NOTE_RESET_INEXACT] = { "reset_inexact",
					 "onset_reset could not reset some functions, whose later "
					 "calls are not seen. `onset show --calls` lists them" },
		[NOTE_COMPILED_CALLS_LOST] = { "compiled_calls_lost",
					       "its compiled probes lacked memory, or missed calls "
					       "before the constructors" },
		[NOTE_GO_INITS_UNSEEN] = { "go_inits_unseen",
					   "the inits of its Go packages are not timed, since "
					   "onset cannot find where the runtime calls them" },
		[NOTE_PYTHON_IMPORTS_UNSEEN] = { "python_imports_unseen",
						 "its imports are not followed, which needs "
						 "CPython 3.8 or later on the dynamic glibc, "
						 "loaded before main and "
						 "started after it" },
		[NOTE_NODE_MODULES_UNSEEN] = { "node_modules_unseen",
					       "its modules are not followed: Node is embedded, "
					       "static or on musl, cannot read onset-node.cjs, or "
					       "runs with permissions, coverage, a snapshot, a "
					       "compile cache or options from a file, or a worker "
					       "has options of its own" },
		[NOTE_ES_MODULES_JOINED] = { "es_modules_joined",
					     "its ES modules are not timed one by one, which needs "
					     "Node 20.19 or later with its inspector, and that no "
					     "`require` loads the first" },
		[NOTE_SYSTEM_CALLS_UNSEEN] = { SYSTEM_CALLS_UNSEEN_CODE,
					       "some of its system calls are not recorded, since "
					       "its C library or loader "
					       "could not be armed for them, or was changed" },
		[NOTE_OWN_CALLS_UNSEEN] = { "own_calls_unseen",
					    "it starts processes without the dynamic C library, "
					    "and some of those calls could not be followed" },
		[NOTE_CHILDREN_UNSEEN] = { CHILDREN_UNSEEN_CODE,
					   "there may be more processes below it: no probe could "
					   "report them, and perf events were refused, late, lost "
					   "or "
					   "taken away" },
		[NOTE_TOO_MANY_MODULES] = { "too_many_modules",
					    "modules not traced, for lack of room in the probe" },
	};

	return look_up(reasons, NOTE_COUNT, number);
}

const struct reason *reason_of_collector(enum collector_reason number)
{
	static const struct reason reasons[REASON_COUNT] = {
		[REASON_NOT_YET_PROBED] = { "not_yet_probed",
					    "the recording ended before the probe started in it" },
		[REASON_SEEN_BY_PARENT] = { "seen_by_parent", "it ended without reaching the "
							      "probe; only its parent saw it" },
		[REASON_SEEN_BY_KERNEL] = { "seen_by_kernel",
					    "the probe never entered it; the kernel told of it" },
		[REASON_SEEN_IN_PROC] = { "seen_in_proc", "it was found in /proc, some time after "
							  "it began without the probe" },
		[REASON_LOADER] = { "loader", "it is the loader, which runs the probe" },
		[REASON_NO_CACHE] = { "no_cache", "there is no usable cache for its armed copy" },
		[REASON_CACHE_UNWRITABLE] = { "cache_unwritable",
					      "its armed copy cannot be stored" },
		[REASON_PREPARATION_FAILED] = { "preparation_failed",
						"it changed, or onset failed, while it was being "
						"prepared" },
		[REASON_PREPARER_MISSING] = { "preparer_missing",
					      "libonset-prepare.so, or a library that it needs, is "
					      "missing; install onset again" },
		[REASON_TOO_MANY_FUNCTIONS] = { "too_many_functions", "this recording already has "
								      "four billion functions" },
		[REASON_POOL_DAMAGED] = { "pool_damaged", "a process wrote over the pool, so "
							  "others may be missing" },
		[REASON_RING_DAMAGED] = { "ring_damaged", "its ring was overwritten, so an unknown "
							  "number of events is lost" },
		[REASON_NOT_PRELOADED] = { "not_preloaded",
					   "no first calls: the probe cannot be preloaded into it. "
					   "Build it with -finstrument-functions" },
		[REASON_FAULTS_HIDDEN] = { "faults_hidden",
					   "no page faults were sampled in it: the kernel hides "
					   "setuid and unreadable programs" },
		[REASON_OTHER_CLOCK] = { "other_clock",
					 "its times are wrong: it has a clock of its own, as in a "
					 "time namespace, that onset could not follow" },
		[REASON_INLINE_SYSTEM_CALLS] = { INLINE_SYSTEM_CALLS_CODE,
						 "some of its system calls are not recorded, since "
						 "it makes them without the C library" },
	};

	return look_up(reasons, REASON_COUNT, number);
}
