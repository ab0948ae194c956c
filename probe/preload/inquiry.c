#include "probe/preload/inquiry.h"

#include "probe/core/recorder.h"
#include "probe/core/symbols.h"
#include "probe/core/vfork_children.h"

#include <string.h>

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static const char *name_of(const struct inquiry *inquiry, const struct link_map *map)
{
	return *map->l_name ? map->l_name : inquiry->program->name;
}

bool module_is_libc(const struct link_map *map)
{
	return starts_with(base_name(map->l_name), "libc.so.");
}

static bool is_loader(const struct link_map *map)
{
	return map->l_addr == loader_state()->r_ldbase && *map->l_name;
}

static bool is_wanted_for_calls(const struct link_map *map)
{
	const uint32_t flags = recorder_handover()->config.flags;

	if (!(flags & POOL_RECORD_CALLS) || map->l_ld == _DYNAMIC ||
	    starts_with(map->l_name, "linux-vdso.so"))
		return false;
	return flags & POOL_OFFER_LIBC || !(module_is_libc(map) || is_loader(map));
}

static bool is_wanted_for_system_calls(const struct link_map *map)
{
	return recorder_handover()->config.flags & POOL_RECORD_SYSTEM_CALLS &&
	       (module_is_libc(map) || is_loader(map));
}

static void record_outcome(const struct inquiry *inquiry, const struct link_map *map,
			   struct event_module event)
{
	recorder_describe(
		EVENT_MODULE, recorder_now(), &event, sizeof(event),
		(const char *[]){ event.module == NO_MODULE ? name_of(inquiry, map) : "", NULL },
		NULL);
}

static void give_up(const struct inquiry *inquiry, const struct link_map *map,
		    enum arm_status status)
{
	if (is_wanted_for_system_calls(map))
		recorder_note(NOTE_SYSTEM_CALLS_UNSEEN, 1);
	if (is_wanted_for_calls(map))
		record_outcome(inquiry, map,
			       (struct event_module){ .module = NO_MODULE, .status = status });
}

static struct module_request describe(const struct inquiry *inquiry, const struct link_map *map)
{
	struct module_request request = { .mapped_at = (uint64_t)map->l_ld,
					  .is_loader = is_loader(map),
					  .is_libc = module_is_libc(map) };

	module_request_set_name(&request, base_name(name_of(inquiry, map)));
	return request;
}

/* Closes `fd`. */
static void apply(const struct inquiry *inquiry, struct question question,
		  const struct reply *reply, int fd, uint64_t waited_ns)
{
	struct event_module event = { reply->module, reply->status, waited_ns };

	if (!reply->ignored && reply->status == ARM_DONE)
		event.status =
			fd < 0 ? ARM_UNREADABLE
			       : arming_apply(question.armed, question.map->l_addr, reply, fd);
	sys_close(fd);
	if (is_wanted_for_system_calls(question.map) &&
	    (event.status != ARM_DONE || !(reply->layout.flags & ARMED_FOR_SYSTEM_CALLS) ||
	     reply->layout.flags & ARMED_MISSES_SYSTEM_CALLS))
		recorder_note(NOTE_SYSTEM_CALLS_UNSEEN, 1);
	if (!reply->ignored)
		record_outcome(inquiry, question.map, event);
}

static bool apply_if_known(struct inquiry *inquiry, struct question question,
			   const struct module_request *request)
{
	struct reply reply;
	int fd;

	if (!inquiry->has_opened_known)
		known_modules_open(&inquiry->known);
	inquiry->has_opened_known = true;
	if (!known_modules_find(&inquiry->known, request, &reply, &fd))
		return false;
	apply(inquiry, question, &reply, fd, 0);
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
	struct question question;
	struct reply reply;
	int fd;

	if (!handover_receive(recorder_handover(), inquiry->channel, &reply, &fd) ||
	    reply.ticket >= INQUIRY_WINDOW || !inquiry->questions[reply.ticket].map) {
		sys_close(fd);
		inquiry->failure = ARM_NO_ANSWER;
		return;
	}
	question = inquiry->questions[reply.ticket];
	inquiry->questions[reply.ticket].map = NULL;
	apply(inquiry, question, &reply, fd, reply.was_prepared ? recorder_now() - start_ns : 0);
}

/* Whether a reply will come. */
static bool ask(struct inquiry *inquiry, uint32_t ticket)
{
	const struct link_map *map = inquiry->questions[ticket].map;
	struct module_request request = describe(inquiry, map);
	enum arm_status status;

	request.ticket = ticket;
	status = handover_ask_module(recorder_handover(), inquiry->channel,
				     *map->l_name ? map->l_name : inquiry->program->exe_path,
				     &request);
	if (status) {
		inquiry->questions[ticket].map = NULL;
		give_up(inquiry, map, status);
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
		if (inquiry->questions[ticket].map)
			give_up(inquiry, inquiry->questions[ticket].map, inquiry->failure);
	inquiry->question_count = 0;
}

void inquiry_begin(struct inquiry *inquiry, const struct program_facts *program)
{
	*inquiry = (struct inquiry){ .program = program };
	/* Valgrind would keep running its translation of a jump that is gone. */
	if (recorder_handover()->is_under_valgrind)
		inquiry->failure = ARM_DEBUGGED;
	else if (sandbox_is_entered())
		inquiry->failure = ARM_NOT_PERMITTED;
}

void inquiry_add(struct inquiry *inquiry, const struct link_map *map, struct armed_module *armed)
{
	const struct question question = { map, armed };
	struct module_request request;

	if (!is_wanted_for_calls(map) && !is_wanted_for_system_calls(map))
		return;
	request = describe(inquiry, map);
	if (inquiry->failure)
		give_up(inquiry, map, inquiry->failure);
	else if (!apply_if_known(inquiry, question, &request))
		inquiry->questions[inquiry->question_count++] = question;
	if (inquiry->question_count == INQUIRY_WINDOW)
		ask_questions(inquiry);
}

void inquiry_end(struct inquiry *inquiry)
{
	ask_questions(inquiry);
}
