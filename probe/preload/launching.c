#include "probe/preload/launching.h"

#include "probe/core/following.h"
#include "probe/core/recorder.h"
#include "probe/core/resources.h"
#include "probe/core/vfork_children.h"
#include "probe/preload/target.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>

struct descriptor_path descriptor_path_of(int fd)
{
	struct descriptor_path path;

	format_number(stpcpy(path.text, "/proc/self/fd/"), (uint32_t)fd, 10);
	return path;
}

bool belongs_to_other_recording(char *const *environment)
{
	struct session session;

	return session_find(environment, &session) &&
	       session.name != recorder_handover()->session.name;
}

bool passes_probe_on(char *const *environment)
{
	struct session session;

	return session_find(environment, &session) && environment_has_probe(environment) &&
	       session.avoids_sockets == recorder_handover()->session.avoids_sockets;
}

static enum unprobed_reason find_unprobed_reason(const struct launching *launching)
{
	if (sandbox_is_entered())
		return UNPROBED_SANDBOXED;
	if (belongs_to_other_recording(launching->environment))
		return UNPROBED_OTHER_RECORDING;
	return unprobed_reason_find(launching->directory_fd,
				    launching->is_unlocatable ? "" : launching->path,
				    launching->environment, target_probe_path());
}

static struct environment_change change_for(const struct launching *launching,
					    char session_entry[SESSION_ENTRY_SIZE])
{
	session_format(&recorder_handover()->session, session_entry);
	return unprobed_reason_allows(
		launching->unprobed_reason,
		(struct environment_change){ target_probe_path(), session_entry });
}

size_t launching_judge(struct launching *launching)
{
	char session_entry[SESSION_ENTRY_SIZE];
	struct environment_change change;

	launching->unprobed_reason = find_unprobed_reason(launching);
	change = change_for(launching, session_entry);
	if (launching->unprobed_reason == UNPROBED_OTHER_RECORDING ||
	    (change.probe_path && passes_probe_on(launching->environment)))
		return 0;
	return environment_size(launching->environment, &change) + SESSION_ENTRY_SIZE;
}

char *const *launching_environment(const struct launching *launching, void *memory)
{
	/* The environment points to the session's entry, which so must last as long. */
	const struct environment_change change = change_for(launching, memory);

	_Static_assert(SESSION_ENTRY_SIZE % sizeof(char *) == 0, "pointers follow it");
	return environment_apply(launching->environment, &change,
				 (char *)memory + SESSION_ENTRY_SIZE);
}

static void describe(const struct launching *launching, const char *directory, int child)
{
	const struct event_launch event = { child, launching->unprobed_reason };

	recorder_describe(EVENT_LAUNCH, launching->time_ns, &event, sizeof(event),
			  (const char *[]){ directory, launching->path, NULL },
			  launching->arguments);
}

/* Apart from `describe`, so that only a relative path costs this much stack. */
__attribute__((noinline)) static void describe_relative(const struct launching *launching,
							int child)
{
	char directory[PATH_MAX];

	if (launching->directory_fd != AT_FDCWD ||
	    SYS(SYS_getcwd, directory, sizeof(directory)) <= 0)
		directory[0] = '\0';
	describe(launching, directory, child);
}

static void announce(const struct launching *launching, int child)
{
	if (*launching->path == '/' || sandbox_is_entered() || launching->is_unlocatable)
		describe(launching, "", child);
	else
		describe_relative(launching, child);
}

static bool may_ask_for_injection(void)
{
	return recorder_wants(POOL_INJECTS) && !sandbox_is_entered() &&
	       !recorder_handover()->is_under_valgrind;
}

/* Whether the collector has done it. */
static bool ask(enum injection_action action, long thread)
{
	const struct handover *handover = recorder_handover();
	const struct request request = {
		.secret = handover->session.secret,
		.kind = REQUEST_INJECTION,
		.injection = { action, (int32_t)thread, (int32_t)SYS(SYS_getpid) },
	};
	const int channel = handover_connect(handover);
	struct reply reply;
	int fd = -1;
	const bool is_done = channel >= 0 &&
			     !channel_send(channel, &request, sizeof(request), -1) &&
			     handover_receive(handover, channel, &reply, &fd) && !reply.status;

	sys_close(fd);
	sys_close(channel);
	return is_done;
}

/* Sequentially consistent. A vfork child's exec leaves its parent the last ones. */
static char *const *_Atomic latest_arguments;

bool launching_has_begun(const struct launching *launching)
{
	struct session session;

	/* The address may be in use again, but only a launch would have put the session in. */
	return launching->arguments && launching->arguments == latest_arguments &&
	       session_find(launching->environment, &session);
}

void launching_begin(struct launching *launching)
{
	latest_arguments = launching->arguments;
	/* A raw fork's child attaches here, and its image must start before it ends. */
	launching->time_ns = recorder_is_ready() ? recorder_now() : 0;
	launching->has_asked_for_injection =
		unprobed_needs_injection(launching->unprobed_reason, launching->environment) &&
		may_ask_for_injection();
	if (launching->has_asked_for_injection)
		launching->unprobed_reason =
			ask(launching->is_spawn ? INJECT_INTO_CHILD : INJECT_AT_EXEC,
			    SYS(SYS_gettid))
				? UNPROBED_NONE
				: UNPROBED_INJECTION_REFUSED;
	/* That wait is onset's, and no part of the new program's time. */
	if (follow_before_launch(launching->unprobed_reason, launching->is_spawn))
		launching->time_ns = recorder_now();
	if (launching->is_spawn)
		return;
	announce(launching, 0);
	resources_record_before_exec(!launching->unprobed_reason);
	handover_before_exec(recorder_handover());
}

void launching_end(const struct launching *launching, bool has_failed, int child)
{
	latest_arguments = NULL;
	if (launching->has_asked_for_injection && has_failed)
		ask(INJECT_NOTHING, SYS(SYS_gettid));
	if (!launching->is_spawn) {
		recorder_put(EVENT_EXEC_FAILED, 0);
	} else if (!has_failed && child) {
		announce(launching, child);
		follow_spawned(launching->unprobed_reason, child);
	}
}

void launching_expect_tracer(int pid)
{
	if (may_ask_for_injection() && recorder_handover()->shares_pids)
		ask(INJECT_NOTHING, pid);
}
