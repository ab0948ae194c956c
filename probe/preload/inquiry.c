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

static bool is_libc(const struct link_map *map)
{
	return starts_with(base_name(map->l_name), "libc.so.");
}

static bool is_loader(const struct link_map *map)
{
	return map->l_addr == loader_state()->r_ldbase && *map->l_name;
}

static bool is_candidate(const struct link_map *map)
{
	if (map->l_ld == _DYNAMIC || starts_with(map->l_name, "linux-vdso.so"))
		return false;
	return recorder_handover()->config.flags & POOL_OFFER_LIBC ||
	       !(is_libc(map) || is_loader(map));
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
	record_outcome(inquiry, map,
		       (struct event_module){ .module = NO_MODULE, .status = status });
}

static enum arm_status ask(struct inquiry *inquiry, struct question question)
{
	const struct link_map *map = question.map;
	enum arm_status status;
	uint32_t ticket = 0;

	while (inquiry->questions[ticket].map)
		ticket++;
	status = handover_ask_module(recorder_handover(), inquiry->channel,
				     *map->l_name ? map->l_name : inquiry->program->exe_path,
				     base_name(name_of(inquiry, map)),
				     (struct module_request){ .mapped_at = (uint64_t)map->l_ld,
							      .ticket = ticket,
							      .is_loader = is_loader(map),
							      .is_libc = is_libc(map) });
	if (!status) {
		inquiry->questions[ticket] = question;
		inquiry->waiting++;
	}
	return status;
}

static void take_reply(struct inquiry *inquiry)
{
	const uint64_t start_ns = recorder_now();
	struct event_module event;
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
	inquiry->waiting--;
	if (reply.ignored)
		return;
	event = (struct event_module){ reply.module, reply.status,
				       reply.was_prepared ? recorder_now() - start_ns : 0 };
	if (reply.status == ARM_DONE)
		event.status =
			fd < 0 ? ARM_UNREADABLE
			       : arming_apply(question.armed, question.map->l_addr, &reply, fd);
	sys_close(fd);
	record_outcome(inquiry, question.map, event);
}

void inquiry_begin(struct inquiry *inquiry, const struct program_facts *program, int channel)
{
	*inquiry = (struct inquiry){ .program = program, .channel = channel };
	/* Valgrind would keep running its translation of a jump that is gone. */
	if (recorder_handover()->is_under_valgrind)
		inquiry->failure = ARM_DEBUGGED;
	else if (sandbox_is_entered())
		inquiry->failure = ARM_NOT_PERMITTED;
}

void inquiry_add(struct inquiry *inquiry, const struct link_map *map, struct armed_module *armed)
{
	enum arm_status status;

	if (!is_candidate(map))
		return;
	if (!inquiry->failure && inquiry->channel < 0) {
		inquiry->channel = handover_connect(recorder_handover());
		if (inquiry->channel < 0)
			inquiry->failure = ARM_NO_ANSWER;
	}
	if (!inquiry->failure && inquiry->waiting == INQUIRY_WINDOW)
		take_reply(inquiry);
	status = inquiry->failure ?: ask(inquiry, (struct question){ map, armed });
	if (status)
		give_up(inquiry, map, status);
}

void inquiry_end(struct inquiry *inquiry)
{
	while (!inquiry->failure && inquiry->waiting)
		take_reply(inquiry);
	sys_close(inquiry->channel);
	for (uint32_t ticket = 0; ticket < INQUIRY_WINDOW; ticket++)
		if (inquiry->questions[ticket].map)
			give_up(inquiry, inquiry->questions[ticket].map, inquiry->failure);
}
