#include "probe/preload/inquiry.h"

#include "probe/core/following.h"
#include "probe/core/recorder.h"
#include "probe/core/vfork_children.h"
#include "shm/os/base_name.h"

#include <string.h>

bool module_is_libc(const char *path)
{
	return !strncmp(base_name(path), "libc.so.", strlen("libc.so."));
}

static bool is_wanted_for_calls(const struct module_facts *module)
{
	const uint32_t flags = recorder_handover()->config.flags;

	return flags & POOL_RECORD_CALLS &&
	       (flags & POOL_OFFER_LIBC || !(module->is_libc || module->is_loader));
}

static bool is_wanted_for_system_calls(const struct module_facts *module)
{
	return recorder_handover()->config.flags & POOL_RECORD_SYSTEM_CALLS &&
	       (module->is_libc || module->is_loader || module->has_own_calls);
}

static void record_outcome(const struct module_facts *module, struct event_module event)
{
	recorder_describe(EVENT_MODULE, recorder_now(), &event, sizeof(event),
			  (const char *[]){ event.module == NO_MODULE ? module->name : "", NULL },
			  NULL);
}

/* The collector may have no connection to spare during an inquiry, so this waits for its end. */
static bool must_be_followed;

/* `flags` are those of the copy that has been applied, or 0. */
static void note_unseen_calls(const struct module_facts *module, uint32_t flags)
{
	if (is_wanted_for_system_calls(module) &&
	    (!(flags & ARMED_FOR_SYSTEM_CALLS) || flags & ARMED_MISSES_SYSTEM_CALLS))
		recorder_note(NOTE_SYSTEM_CALLS_UNSEEN, 1);
	if (module->has_own_calls &&
	    (!(flags & ARMED_HAS_OWN_CALLS) || flags & ARMED_MISSES_OWN_CALLS)) {
		recorder_note(NOTE_OWN_CALLS_UNSEEN, 1);
		must_be_followed = true;
	}
	must_be_followed |= flags & ARMED_EXECS_INLINE && !module->is_libc;
}

static void give_up(const struct module_facts *module, enum arm_status status)
{
	note_unseen_calls(module, 0);
	if (is_wanted_for_calls(module))
		record_outcome(module,
			       (struct event_module){ .module = NO_MODULE, .status = status });
}

static struct module_request describe(const struct module_facts *module)
{
	struct module_request request = { .mapped_at = module->mapped_at,
					  .is_loader = module->is_loader,
					  .has_own_calls = module->has_own_calls,
					  .is_libc = module->is_libc };

	module_request_set_name(&request, base_name(module->name));
	return request;
}

/* Closes `fd`. */
static void apply(const struct question *question, const struct reply *reply, int fd,
		  uint64_t waited_ns)
{
	struct event_module event = { reply->module, reply->status, waited_ns };

	if (!reply->ignored && reply->status == ARM_DONE)
		event.status =
			fd < 0 ? ARM_UNREADABLE
			       : arming_apply(question->armed, question->module.bias, reply, fd);
	sys_close(fd);
	note_unseen_calls(&question->module, event.status == ARM_DONE ? reply->layout.flags : 0);
	if (!reply->ignored)
		record_outcome(&question->module, event);
}

static bool apply_if_known(struct inquiry *inquiry, const struct question *question)
{
	const struct module_request request = describe(&question->module);
	struct reply reply;
	int fd;

	if (!inquiry->has_opened_known)
		known_modules_open(&inquiry->known);
	inquiry->has_opened_known = true;
	if (!known_modules_find(&inquiry->known, &request, &reply, &fd))
		return false;
	apply(question, &reply, fd, 0);
	return true;
}

/* A process may have few descriptors to spare, so asking and looking up never hold them at once. */
static void close_known(struct inquiry *inquiry)
{
	if (inquiry->has_opened_known)
		known_modules_close(&inquiry->known);
	inquiry->has_opened_known = false;
}

static void take_reply(struct inquiry *inquiry)
{
	const uint64_t start_ns = recorder_now();
	struct reply reply;
	int fd;

	if (!handover_receive(recorder_handover(), inquiry->channel, &reply, &fd) ||
	    reply.ticket >= INQUIRY_WINDOW || !inquiry->questions[reply.ticket].armed) {
		sys_close(fd);
		inquiry->failure = ARM_NO_ANSWER;
		return;
	}
	apply(&inquiry->questions[reply.ticket], &reply, fd,
	      reply.was_prepared ? recorder_now() - start_ns : 0);
	inquiry->questions[reply.ticket].armed = NULL;
}

/* Whether a reply will come. */
static bool ask(struct inquiry *inquiry, uint32_t ticket)
{
	const struct module_facts *module = &inquiry->questions[ticket].module;
	struct module_request request = describe(module);
	enum arm_status status;

	request.ticket = ticket;
	status = handover_ask_module(recorder_handover(), inquiry->channel, module->path, &request);
	if (status) {
		inquiry->questions[ticket].armed = NULL;
		give_up(module, status);
	}
	return !status;
}

static void ask_questions(struct inquiry *inquiry)
{
	const uint32_t count = inquiry->question_count;
	uint32_t waiting = 0;

	close_known(inquiry);
	inquiry->channel = count ? handover_connect(recorder_handover()) : -1;
	if (count && inquiry->channel < 0)
		inquiry->failure = ARM_NO_ANSWER;
	for (uint32_t ticket = 0; ticket < count && !inquiry->failure; ticket++)
		waiting += ask(inquiry, ticket);
	for (; waiting && !inquiry->failure; waiting--)
		take_reply(inquiry);
	sys_close(inquiry->channel);
	for (uint32_t ticket = 0; ticket < count; ticket++)
		if (inquiry->questions[ticket].armed)
			give_up(&inquiry->questions[ticket].module, inquiry->failure);
	inquiry->question_count = 0;
}

void inquiry_begin(struct inquiry *inquiry)
{
	*inquiry = (struct inquiry){ 0 };
	/* Valgrind would keep running its translation of a jump that is gone. */
	if (recorder_handover()->is_under_valgrind)
		inquiry->failure = ARM_DEBUGGED;
	else if (sandbox_is_entered())
		inquiry->failure = ARM_NOT_PERMITTED;
}

void inquiry_add(struct inquiry *inquiry, const struct module_facts *module,
		 struct armed_module *armed)
{
	const struct question question = { *module, armed };

	if (!is_wanted_for_calls(module) && !is_wanted_for_system_calls(module) &&
	    !module->has_own_calls)
		return;
	if (inquiry->failure)
		give_up(module, inquiry->failure);
	else if (!apply_if_known(inquiry, &question))
		inquiry->questions[inquiry->question_count++] = question;
	if (inquiry->question_count == INQUIRY_WINDOW)
		ask_questions(inquiry);
}

void inquiry_end(struct inquiry *inquiry)
{
	ask_questions(inquiry);
	if (must_be_followed)
		follow_from_now(0);
	must_be_followed = false;
}
