/*
 * What released copies of libonset.a rely on. Programs carry the library of their release and write
 * to today's collector, so a failure here means that they would be misread. Add new values and new
 * services at the end, and list them here when they are released.
 *
 * What a compiler cannot check, such as a cell's check and the session's variable and socket name,
 * is tested with the released library itself, in tests/shm/released_library_test.c.
 */
#include "shm/channel.h"
#include "shm/exec/unprobed.h"
#include "shm/pool.h"
#include "shm/services.h"

#define VALUE(name, value) _Static_assert((name) == (value), #name " has been released")
#define SIZE(type, size) VALUE(sizeof(struct type), size)
#define FIELD(type, field, offset, size)                                                           \
	_Static_assert(offsetof(struct type, field) == (offset) &&                                 \
			       sizeof(((struct type *)NULL)->field) == (size),                     \
		       #type "." #field " has been released")

/* NOLINTBEGIN(bugprone-sizeof-expression): some fields are pointers. */

/* The ring. */
VALUE(RING_HAS_BODY, 128);
VALUE(RING_TIME_LAST, 64);
VALUE(RING_BODY_CELL, 127);
VALUE(RING_BODY_BYTES, 12);

SIZE(ring_control, 128);
FIELD(ring_control, head, 0, 8);
FIELD(ring_control, dropped, 8, 8);
FIELD(ring_control, guard, 16, 8);
FIELD(ring_control, tail, 64, 8);

SIZE(ring_cell, 16);
FIELD(ring_cell, tag, 0, 8);
FIELD(ring_cell, data, 8, 8);

/* The pool. */
VALUE(POOL_VERSION, 1);
VALUE(POOL_RECORD_CALLS, 1);
VALUE(POOL_OFFER_LIBC, 2);
VALUE(POOL_SEND_PIDFD, 4);
VALUE(POOL_RESERVE_RINGS, 8);
VALUE(POOL_RECORD_FAULTS, 16);
VALUE(POOL_COUNT_CPU, 32);
VALUE(POOL_COUNT_MEMORY, 64);
VALUE(POOL_COUNT_INSTRUCTIONS, 128);
VALUE(POOL_COUNT_STAND_IN, 256);
VALUE(POOL_COUNTERS, 480);

FIELD(pool_config, version, 0, 4);
FIELD(pool_config, flags, 4, 4);
FIELD(pool_config, slot_count, 8, 4);
FIELD(pool_config, ring_cells, 12, 4);

/* It may grow within its last page, since the rings follow that. */
VALUE((sizeof(struct pool_shared) + 4095) / 4096, 9);
FIELD(pool_shared, guard, 0, 8);
FIELD(pool_shared, last_serial, 8, 4);
FIELD(pool_shared, handled_serial, 12, 4);
FIELD(pool_shared, unannounced, 16, 4);
FIELD(pool_shared, lost_images, 20, 4);
FIELD(pool_shared, heartbeat, 24, 4);
FIELD(pool_shared, stalled_at, 28, 4);
FIELD(pool_shared, owners, 64, 32768);

/* Events. */
VALUE(EVENT_CALL, 1);
VALUE(EVENT_EXEC_FAILED, 2);
VALUE(EVENT_EXIT, 3);
VALUE(EVENT_FORKED, 4);
VALUE(EVENT_RESET, 5);
VALUE(EVENT_MAIN, 6);
VALUE(EVENT_UNLOADING, 7);
VALUE(EVENT_START, 128);
VALUE(EVENT_MARK, 129);
VALUE(EVENT_LAUNCH, 130);
VALUE(EVENT_REAPED, 131);
VALUE(EVENT_MODULE, 132);
VALUE(EVENT_NOTE, 133);
VALUE(EVENT_VFORK_CHILD, 134);
VALUE(EVENT_ENTERED, 135);
VALUE(EVENT_USAGE, 136);
VALUE(EVENT_LABEL, 137);
VALUE(EVENT_REGION_RESULT, 138);
VALUE(EVENT_REGION_END, 64);
VALUE(EVENT_REGION, 192);
VALUE(START_PRELOADED, 0);
VALUE(START_LINKED, 1);
VALUE(START_FORKED, 2);
VALUE(ARM_DONE, 0);
VALUE(ARM_DECLINED, 1);
VALUE(ARM_UNREADABLE, 2);
VALUE(ARM_NO_ANSWER, 3);
VALUE(ARM_REPLACED, 4);
VALUE(ARM_UNVERIFIED, 5);
VALUE(ARM_DEBUGGED, 6);
VALUE(ARM_NOT_PERMITTED, 7);
VALUE(ARM_NO_ROOM, 8);
VALUE(VALUE_USER_US, 0);
VALUE(VALUE_SYSTEM_US, 1);
VALUE(VALUE_MINOR_FAULTS, 2);
VALUE(VALUE_MAJOR_FAULTS, 3);
VALUE(VALUE_MEMORY, 4);
VALUE(VALUE_INSTRUCTIONS, 5);
VALUE(VALUE_LABEL, 6);
VALUE(NOTE_DISARMED, 0);
VALUE(NOTE_TAKEN_BY_VFORK, 1);
VALUE(NOTE_DLOPEN_UNSEEN, 2);
VALUE(NOTE_STARTED_LATE, 3);
VALUE(NOTE_SHELL_UNSEEN, 4);
VALUE(NOTE_SANDBOXED, 5);
VALUE(NOTE_CLOCK_FORBIDDEN, 6);
VALUE(NOTE_TOO_MANY_MODULES, 7);
VALUE(NOTE_RING_GIVEN_BACK, 8);
VALUE(NOTE_OTHER_NETWORK, 9);
VALUE(NOTE_SHARED_WITH_CHILD, 10);
VALUE(NOTE_RESET_INEXACT, 11);
VALUE(NOTE_COMPILED_CALLS_LOST, 12);
VALUE(UNPROBED_NONE, 0);
VALUE(UNPROBED_STATIC, 1);
VALUE(UNPROBED_PRIVILEGED, 2);
VALUE(UNPROBED_OTHER_MACHINE, 3);
VALUE(UNPROBED_OTHER_LIBC, 4);
VALUE(UNPROBED_PROBE_UNREADABLE, 5);
VALUE(UNPROBED_ONLY_LISTED, 6);
VALUE(UNPROBED_SANDBOXED, 7);
VALUE(UNPROBED_OTHER_RECORDING, 8);
VALUE(UNPROBED_OTHER_USER, 9);
VALUE(UNPROBED_POOL_FULL, 10);
VALUE(UNPROBED_POOL_UNREACHABLE, 11);
VALUE(NO_MODULE, 0xffffffff);
VALUE(REGION_IS_ACTIVITY, 0x80000000);

SIZE(event_start, 32);
FIELD(event_start, kind, 0, 4);
FIELD(event_start, run, 4, 4);
FIELD(event_start, pid, 8, 4);
FIELD(event_start, ppid, 12, 4);
FIELD(event_start, exec_serial, 16, 4);
FIELD(event_start, exe_inode, 24, 8);

SIZE(event_vfork_child, 12);
FIELD(event_vfork_child, pid, 0, 4);
FIELD(event_vfork_child, kind, 4, 4);
FIELD(event_vfork_child, value, 8, 4);

SIZE(event_launch, 8);
FIELD(event_launch, child, 0, 4);
FIELD(event_launch, unprobed_reason, 4, 4);

SIZE(event_reaped, 8);
FIELD(event_reaped, child, 0, 4);
FIELD(event_reaped, status, 4, 4);

SIZE(event_module, 16);
FIELD(event_module, module, 0, 4);
FIELD(event_module, status, 4, 4);
FIELD(event_module, waited_ns, 8, 8);

SIZE(event_entered, 12);
FIELD(event_entered, module, 0, 4);
FIELD(event_entered, address, 4, 8);

SIZE(event_usage, 24);
FIELD(event_usage, child, 0, 4);
FIELD(event_usage, minor, 8, 8);
FIELD(event_usage, major, 16, 8);

SIZE(event_region, 12);
FIELD(event_region, thread, 0, 4);
FIELD(event_region, label, 4, 8);

SIZE(event_region_result, 5);
FIELD(event_region_result, token, 0, 4);
FIELD(event_region_result, values, 4, 1);

SIZE(event_note, 8);
FIELD(event_note, note, 0, 4);
FIELD(event_note, count, 4, 4);

/* The channel. A message of another size is refused. */
VALUE(REQUEST_HELLO, 1);
VALUE(REQUEST_POOL, 2);
VALUE(REQUEST_MODULE, 3);
VALUE(NO_SLOT, 0xffffffff);

SIZE(hello, 64);
FIELD(hello, start, 0, 32);
FIELD(hello, slot, 32, 4);
FIELD(hello, owner, 40, 8);
FIELD(hello, time_ns, 48, 8);
FIELD(hello, unprobed_reason, 56, 4);
FIELD(hello, more_follows, 60, 4);

SIZE(module_request, 152);
FIELD(module_request, mapped_at, 0, 8);
FIELD(module_request, ticket, 8, 4);
FIELD(module_request, is_loader, 12, 2); /* and then two zeros */
FIELD(module_request, is_libc, 16, 4);
FIELD(module_request, name, 20, 128);
FIELD(module_request, is_compiled, 148, 4);

SIZE(request, 168);
FIELD(request, secret, 0, 8);
FIELD(request, kind, 8, 4);
FIELD(request, hello, 16, 64);
FIELD(request, module, 16, 152);

SIZE(reply, 160);
FIELD(reply, ticket, 0, 4);
FIELD(reply, status, 4, 4);
FIELD(reply, module, 8, 4);
FIELD(reply, first_function, 12, 4);
FIELD(reply, ignored, 16, 4);
FIELD(reply, was_prepared, 20, 4);
FIELD(reply, layout, 24, 136);

/* The services. */
SIZE(compiled_module, 32);
FIELD(compiled_module, header, 0, 8);
FIELD(compiled_module, dynamic, 8, 8);
FIELD(compiled_module, epoch, 16, 8);
FIELD(compiled_module, number, 24, 4);
FIELD(compiled_module, is_library, 28, 1);

SIZE(region_name, 40);
FIELD(region_name, name, 0, 8);
FIELD(region_name, description, 8, 8);
FIELD(region_name, group, 16, 8);
FIELD(region_name, group_description, 24, 8);
FIELD(region_name, hash, 32, 8);

SIZE(region_result, 64);
FIELD(region_result, measured, 0, 4);
FIELD(region_result, values, 8, 48);
FIELD(region_result, charged_to, 56, 8);

FIELD(probe_services, mark, 0, 8);
FIELD(probe_services, reset, 8, 8);
FIELD(probe_services, add_module, 16, 8);
FIELD(probe_services, first_call, 24, 8);
FIELD(probe_services, lose_calls, 32, 8);
FIELD(probe_services, region_counters, 40, 8);
FIELD(probe_services, begin_region, 48, 8);
FIELD(probe_services, end_region, 56, 8);
FIELD(probe_services, expect_system_call, 64, 8);
FIELD(probe_services, is_restricted, 72, 8);

/* NOLINTEND(bugprone-sizeof-expression) */
