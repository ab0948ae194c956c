#include "probe/core/compiled.h"

#include "probe/core/recorder.h"
#include "probe/core/symbols.h"
#include "probe/core/vfork_children.h"

#include <string.h>

static _Atomic uint32_t epoch = 1;

static enum arm_status ask(const struct compiled_module *module, const char *path,
			   struct reply *reply)
{
	const struct handover *handover = recorder_handover();
	const int channel = sandbox_is_entered() ? -1 : handover_connect(handover);
	struct module_request request = { .mapped_at = (uint64_t)module->header,
					  .is_compiled = true };
	enum arm_status status;
	int fd = -1;

	if (channel < 0)
		return sandbox_is_entered() ? ARM_NOT_PERMITTED : ARM_NO_ANSWER;
	module_request_set_name(&request, module->is_library ? base_name(path) : "");
	status = handover_ask_module(handover, channel, path, &request);
	if (!status && !handover_receive(handover, channel, reply, &fd))
		status = ARM_NO_ANSWER;
	sys_close(fd);
	sys_close(channel);
	return status ?: reply->status;
}

bool compiled_add_module(struct compiled_module *module)
{
	const struct link_map *map = loader_module_of(module->dynamic);
	struct reply reply = { .module = NO_MODULE };
	struct event_module event;
	const char *path;
	uint64_t start_ns;

	if (!recorder_wants(POOL_RECORD_CALLS))
		return false;
	module->is_library = map && *map->l_name;
	path = module->is_library ? map->l_name : recorder_program_path();
	start_ns = recorder_now();
	event.status = ask(module, path, &reply);
	if (reply.ignored)
		return false;
	event.module = module->number = reply.module;
	event.waited_ns = reply.was_prepared ? recorder_now() - start_ns : 0;
	recorder_describe(EVENT_MODULE, recorder_now(), &event, sizeof(event),
			  (const char *[]){ event.module == NO_MODULE ? path : "", NULL }, NULL);
	module->epoch = &epoch;
	return event.status == ARM_DONE;
}

bool compiled_first_call(uint32_t module, uint64_t address)
{
	struct vfork_child *child;

	if (recorder_is_ready()) {
		const uint64_t time_ns = recorder_now();
		const struct event_thread_entered event = {
			{ module, address },
			recorder_thread_id(),
		};

		recorder_describe(EVENT_ENTERED, time_ns, &event, sizeof(event), NULL, NULL);
	}
	return !vfork_child_find(&child);
}

void compiled_lose_calls(void)
{
	recorder_note(NOTE_COMPILED_CALLS_LOST, 1);
}

void compiled_reset(void)
{
	if (!recorder_is_ready())
		return;
	recorder_put(EVENT_RESET, 0);
	/* Sequentially consistent, and after the event: whoever sees the new epoch records its call
	 * behind the reset, and with a later time. */
	epoch++;
}
