/* Whether each stub, by any way through it, does to the program just what the original would. */
#include "shm/x86_64/stubs.h"
#include "formats/base/containers.h"
#include "tests/tools/check-stubs/copy.h"

#include <inttypes.h>

enum {
	MAX_STEPS = 64, /* of one way through the counting, which has no loop */
	NO_TICKET = -1,
};

static uint64_t stubs_address;
static const struct checked_site **in_order; /* an array, by their stubs' addresses */

struct stub {
	const struct checked_site *site;
	const struct listed *code; /* an array */
	uint64_t start;
	/* The counting ends at this instruction of the stub, or with a jump to this address. */
	uint64_t goal;
	uint64_t call_end; /* of the system call that the counting is to show, or 0 */
	bool calls_handler;
};

/* All that the counting may change. No instruction that it may use changes a flag. */
struct machine {
	int64_t rsp;	   /* from where the program had it */
	int64_t saved_rcx; /* where on the stack the program's is, or 0 if still in its register */
	int64_t ticket;	   /* in ecx */
	int steps;
};

static size_t handler_slot(const struct checked_site *site)
{
	return armed_handler_slot(site->is_go ? SITE_IN_GO : 0,
				  site->record->flags &
					  (SITE_BEFORE_SYSTEM_CALL | SITE_AFTER_SYSTEM_CALL));
}

static uint64_t link_address(void)
{
	return stubs_address - armed_link_size(copy.layout->function_count);
}

static bool is_own_tally(const struct stub *stub, uint64_t address, size_t field)
{
	return stub->site->function &&
	       address == link_address() + offsetof(struct armed_link, tallies) +
				  (uint64_t)(stub->site - copy.sites) * sizeof(struct armed_tally) +
				  field;
}

static uint32_t ticket_of(const struct checked_site *site)
{
	return site->function
		       ? (uint32_t)(site - copy.sites) |
				 (site->record->flags & SITE_MAY_FAULT ? TICKET_MAY_FAULT : 0)
	       : is_before_exit(site->record) ? TICKET_BEFORE_EXIT
					      : TICKET_GUARD;
}

/* Whether the instruction, which needs rcx to have been saved, is one that counting needs. */
static bool run_on_rcx(struct stub *stub, const struct listed *next, struct machine *machine)
{
	const int64_t ticket = machine->ticket;
	const bool is_of_calls_left =
		is_own_tally(stub, next->target, offsetof(struct armed_tally, calls_left));
	char *rest;

	machine->ticket = NO_TICKET;
	if (listed_is(next, "call", "*(%rip)")) {
		stub->calls_handler = true;
		return next->target == link_address() + handler_slot(stub->site) &&
		       (stub->call_end ? (uint64_t)(ticket & TICKET_PLACE) == stub->call_end
				       : ticket == ticket_of(stub->site)) &&
		       machine->rsp == machine->saved_rcx;
	}
	if (listed_is(next, "movzbl", "(%rip),%ecx"))
		return is_of_calls_left ||
		       is_own_tally(stub, next->target, offsetof(struct armed_tally, state));
	if (listed_is(next, "mov", "%cl,(%rip)"))
		return is_of_calls_left;
	if (!strcmp(next->mnemonic, "mov") && *next->operands == '$') {
		machine->ticket = strtoll(next->operands + 1, &rest, 16);
		return !strcmp(rest, ",%ecx");
	}
	return listed_is(next, "lea", "-0x1(%rcx),%ecx");
}

static bool run(struct stub *stub, const struct listed *next, struct machine *machine)
{
	char *rest;
	const int64_t number = strtoll(next->operands, &rest, 16);

	if (*next->prefixes)
		return false;
	if (!strcmp(next->mnemonic, "lea") && !strcmp(rest, "(%rsp),%rsp")) {
		machine->rsp += number;
		return machine->rsp <= machine->saved_rcx;
	}
	if (listed_is(next, "push", "%rcx") && !machine->saved_rcx) {
		machine->rsp -= (int64_t)sizeof(uint64_t);
		machine->saved_rcx = machine->rsp;
		return true;
	}
	if (!machine->saved_rcx)
		return listed_is(next, "jmp", "");
	if (listed_is(next, "pop", "%rcx") && machine->rsp == machine->saved_rcx) {
		machine->rsp += (int64_t)sizeof(uint64_t);
		machine->saved_rcx = 0;
		return true;
	}
	return listed_is(next, "jmp", "") || listed_is(next, "jrcxz", "") ||
	       run_on_rcx(stub, next, machine);
}

/* Follows both ways of each branch. */
static bool follow_counting(struct stub *stub, uint64_t address, struct machine machine)
{
	const struct checked_site *site = stub->site;
	const bool may_start_again = site->record->flags & SITE_MAY_FAULT;

	while (address != stub->goal && !(may_start_again && address == site->record->address)) {
		const struct listed *next = listed_at(stub->code, address);

		if (!next || machine.steps++ == MAX_STEPS)
			return report(site, "its stub goes astray, to %#" PRIx64, address);
		if (!run(stub, next, &machine))
			return report(site, "its stub has a wrong `%s %s`", next->mnemonic,
				      next->operands);
		if (machine.saved_rcx &&
		    machine.saved_rcx + (int64_t)sizeof(uint64_t) > -site->red_zone)
			return report(site, "its stub writes to the red zone, which is in use");
		if (site->is_go && machine.rsp < -site->red_zone - (int64_t)sizeof(uint64_t))
			return report(site, "its stub takes too much of a goroutine's stack");
		if (listed_is(next, "jrcxz", "") && !follow_counting(stub, next->target, machine))
			return false;
		address = listed_is(next, "jmp", "") ? next->target : next->end;
	}
	return (!machine.rsp && !machine.saved_rcx) || report(site, "its stub changes rsp or rcx");
}

static bool check_counting(struct stub *stub, uint64_t start, uint64_t goal)
{
	stub->goal = goal;
	return follow_counting(stub, start, (struct machine){ .ticket = NO_TICKET }) &&
	       (stub->calls_handler || report(stub->site, "its stub never calls the handler"));
}

static bool jumps_to(const struct stub *stub, uint64_t address, uint64_t target)
{
	const struct listed *jump = listed_at(stub->code, address);

	return jump && listed_is(jump, "jmp", "") && jump->target == target;
}

/* A short branch gets to the module by a further jump in the stub. */
static bool means_the_same(const struct stub *stub, const struct listed *moved,
			   const struct listed *original, const char *mnemonic)
{
	return moved && listed_is(moved, mnemonic, original->operands) &&
	       (moved->is_direct_branch || !strcmp(moved->prefixes, original->prefixes)) &&
	       (moved->target == original->target ||
		(moved->is_direct_branch && jumps_to(stub, moved->target, original->target)));
}

/* Moves `*address` past the instructions that push the call's own return address. */
static bool pushes_return_address(const struct stub *stub, uint64_t *address,
				  const struct listed *call)
{
	const struct listed steps[] = {
		{ .mnemonic = "push", .operands = "%rax" },
		{ .mnemonic = "push", .operands = "%rax" },
		{ .mnemonic = "lea", .operands = "(%rip),%rax", .target = call->end },
		{ .mnemonic = "mov", .operands = "%rax,0x8(%rsp)" },
		{ .mnemonic = "pop", .operands = "%rax" },
	};

	if (*address != stub->start + stub->site->record->displaced_call ||
	    strstr(call->operands, "%rsp"))
		return false;
	for (size_t index = 0; index < COUNT_OF(steps); index++) {
		const struct listed *next = listed_at(stub->code, *address);

		if (!next || !means_the_same(stub, next, &steps[index], steps[index].mnemonic))
			return false;
		*address = next->end;
	}
	return true;
}

/* Moves `*address` past them. */
static bool check_displaced(const struct stub *stub, uint64_t *address)
{
	array_each(original, stub->site->displaced) {
		const bool is_call = !strcmp(original->mnemonic, "call");
		const struct listed *moved;

		if (is_call && !pushes_return_address(stub, address, original))
			return report(stub->site, "its stub's call has a wrong return address");
		moved = listed_at(stub->code, *address);
		if (!moved ||
		    !means_the_same(stub, moved, original, is_call ? "jmp" : original->mnemonic))
			return report(stub->site, "its stub does not do as `%s %s` at %#" PRIx64,
				      original->mnemonic, original->operands, original->address);
		/* These would show the stub's address, to the program or to the kernel. */
		if (is_among(original->mnemonic,
			     " (bad) int int3 lcall syscall sysenter xbegin ") ||
		    strstr(original->operands, "%eip"))
			return report(stub->site, "`%s` cannot be moved", original->mnemonic);
		*address = moved->end;
	}
	return true;
}

static void check_resuming(const struct stub *stub, uint64_t address, const struct listed *last)
{
	if (check_displaced(stub, &address) && !never_goes_on(last) &&
	    strcmp(last->mnemonic, "call") != 0 && !jumps_to(stub, address, last->end))
		report(stub->site, "its stub does not resume at %#" PRIx64, last->end);
}

/* It may follow a system call, lead to one, or both. */
static void check_guard_stub(struct stub *stub, const struct listed *last)
{
	const struct armed_site *record = stub->site->record;
	uint64_t address = stub->start + record->landing;

	if (record->flags & SITE_AFTER_SYSTEM_CALL) {
		stub->call_end = record->address;
		if (!check_counting(stub, address, stub->start + record->displaced))
			return;
		address = stub->goal;
		stub->calls_handler = false;
	}
	if (record->flags & SITE_BEFORE_SYSTEM_CALL && !is_before_exit(record))
		stub->call_end =
			last->end +
			(record->flags & SITE_BEFORE_GATE ? JUMP_SIZE : X86_SYSTEM_CALL_SIZE);
	if (!(record->flags & SITE_IS_GUARD))
		check_resuming(stub, address, last);
	else if (check_displaced(stub, &address))
		check_counting(stub, address, last->end);
}

static void check_stub(size_t number, const struct listed *code)
{
	const struct checked_site *site = in_order[number], *guard;
	const struct armed_site *record = site->record;
	struct stub stub = { .site = site, .code = code, .start = stubs_address + record->stub };
	uint64_t address = stub.start + record->displaced;
	const struct listed *last;

	if (!site->displaced)
		return;
	last = &site->displaced[arrlen(site->displaced) - 1];
	guard = guard_at(record->address);
	if (!site->function) {
		check_guard_stub(&stub, last);
	} else if (!check_counting(&stub, stub.start + record->landing, address)) {
		return;
	} else if (guard) {
		if (!jumps_to(&stub, address,
			      stubs_address + guard->record->stub + guard->record->landing))
			report(site, "its stub does not go on to the guard that shares its site");
	} else {
		check_resuming(&stub, address, last);
	}
}

static int earliest_stub_first(const void *left, const void *right)
{
	return COMPARE((*(const struct checked_site *const *)left)->record->stub,
		       (*(const struct checked_site *const *)right)->record->stub);
}

void check_stubs(int64_t distance)
{
	const uint64_t size = copy.layout->stubs.size;
	uint8_t *stubs = (uint8_t *)memory_copy(copy.stubs, size);
	struct piece *pieces = NULL;

	stubs_address = copy.layout->stubs.address + (uint64_t)distance;
	array_each(site, copy.sites)
		arrput(in_order, site);
	array_sort(in_order, earliest_stub_first);
	for (size_t index = 0; index < arrlenu(in_order); index++) {
		const struct armed_site *record = in_order[index]->record;
		const uint64_t end =
			index + 1 < arrlenu(in_order) ? in_order[index + 1]->record->stub : size;

		if (!x86_move_stub(record, stubs + record->stub, distance))
			report(in_order[index], "its stub cannot be moved");
		arrput(pieces, ((struct piece){ stubs_address + record->stub, stubs + record->stub,
						end - record->stub }));
	}
	list_pieces(pieces, check_stub);
	arrfree(pieces);
	arrfree(in_order);
	free(stubs);
}
