/* Writes the stubs that shm/aarch64/stubs.h shows. */
#include "collector/binary/aarch64/a64.h"
#include "formats/base/bytes.h"

/* Without their operands. */
#define ADD UINT32_C(0x91000000)
#define BRANCH_IF_ZERO UINT32_C(0x34000010)	/* cbz w16 */
#define BRANCH_UNLESS_ZERO UINT32_C(0x35000010) /* cbnz w16 */
#define CALL_HANDLER UINT32_C(0xd63f03c0)	/* blr x30 */
#define COUNT_DOWN UINT32_C(0x51000610)		/* sub w16, w16, #1 */
#define LOAD_BYTE UINT32_C(0x394003d0)		/* ldrb w16, [x30] */
#define LOAD_HANDLER UINT32_C(0xf94003de)	/* ldr x30, [x30] */
#define POP UINT32_C(0xa8c07bf0)		/* ldp x16, x30, [sp], #0 */
#define PUSH UINT32_C(0xa9807bf0)		/* stp x16, x30, [sp, #0]! */
#define MOVE_UPPER_HALF UINT32_C(0x72a00010)	/* movk w16, lsl #16 */
#define STORE_BYTE UINT32_C(0x390003d0)		/* strb w16, [x30] */

enum {
	MAX_STUB_WORDS = 32,
	TICKET_REGISTER = 16,
};

struct stub {
	uint32_t words[MAX_STUB_WORDS];
	uint8_t count;
	uint8_t reference_count;
	struct armed_site *record;
};

static uint8_t size_of(const struct stub *stub)
{
	return (uint8_t)(stub->count * A64_INSTRUCTION_SIZE);
}

/* Returns its index, for land_here. */
static uint8_t put(struct stub *stub, uint32_t word)
{
	stub->words[stub->count] = word;
	return stub->count++;
}

/* Aims a short branch, whose distance is still 0. */
static void land_here(struct stub *stub, uint8_t branch)
{
	stub->words[branch] |= (uint32_t)(stub->count - branch) << 5;
}

static void put_jump(struct stub *stub, uint64_t target)
{
	put(stub, a64_jump((int64_t)(target - stub->record->stub - size_of(stub))));
}

/* Returns the rest of the target, as the field of an add or of an access to a byte. */
static uint32_t put_adrp(struct stub *stub, unsigned destination, uint64_t target)
{
	put(stub,
	    a64_adrp(destination, (int64_t)(target / A64_ADRP_UNIT -
					    (stub->record->stub + size_of(stub)) / A64_ADRP_UNIT)));
	return (uint32_t)(target % A64_ADRP_UNIT) << 10;
}

/* The last instruction leads into the module, and so changes if the stubs move. */
static void note_reference(struct stub *stub)
{
	stub->record->references[stub->reference_count++] = size_of(stub);
}

static void put_jump_into_module(struct stub *stub, uint64_t target)
{
	put_jump(stub, target);
	note_reference(stub);
}

static void put_address_in_module(struct stub *stub, unsigned destination, uint64_t address)
{
	const uint32_t rest = put_adrp(stub, destination, address);

	note_reference(stub);
	if (rest)
		put(stub, ADD | rest | destination << 5 | destination);
}

static void put_enter(struct stub *stub, uint32_t frame_size)
{
	put(stub, PUSH | a64_field(-frame_size, 3, 7) << 15);
}

static void put_leave(struct stub *stub, uint32_t frame_size)
{
	put(stub, POP | a64_field(frame_size, 3, 7) << 15);
}

/* The handler finds the link by this adrp. */
static void put_handler_call(struct stub *stub, uint32_t ticket, uint64_t link, size_t slot)
{
	put(stub, a64_move(TICKET_REGISTER, ticket & UINT16_MAX));
	put(stub, MOVE_UPPER_HALF | ticket >> 16 << 5);
	put_adrp(stub, A64_LINK_REGISTER, link);
	put(stub, LOAD_HANDLER | (uint32_t)(slot / sizeof(uint64_t)) << 10);
	put(stub, CALL_HANDLER);
}

static void put_counting(struct stub *stub, const struct stub_request *request)
{
	const uint64_t tally = request->link + offsetof(struct armed_link, tallies) +
			       request->ticket * sizeof(struct armed_tally);
	const bool may_fault = request->site.flags & SITE_MAY_FAULT;
	uint32_t state, calls_left;
	uint8_t uncalled, parked, counted;

	put_enter(stub, A64_COUNTING_FRAME_SIZE);
	state = put_adrp(stub, A64_LINK_REGISTER, tally + offsetof(struct armed_tally, state));
	calls_left = state + (offsetof(struct armed_tally, calls_left) << 10);
	put(stub, LOAD_BYTE | state);
	uncalled = put(stub, BRANCH_IF_ZERO);
	put(stub, COUNT_DOWN);
	parked = put(stub, BRANCH_IF_ZERO);
	put(stub, LOAD_BYTE | calls_left);
	put(stub, COUNT_DOWN);
	put(stub, STORE_BYTE | calls_left);
	counted = put(stub, BRANCH_UNLESS_ZERO);
	land_here(stub, uncalled);
	put_handler_call(stub, request->ticket | (may_fault ? TICKET_MAY_FAULT : 0), request->link,
			 armed_handler_slot(request->site.flags, false));
	if (may_fault) {
		const uint8_t still_armed = put(stub, BRANCH_UNLESS_ZERO);

		put_leave(stub, A64_COUNTING_FRAME_SIZE);
		put_jump_into_module(stub, request->site.address);
		land_here(stub, still_armed);
	}
	land_here(stub, parked);
	land_here(stub, counted);
	put_leave(stub, A64_COUNTING_FRAME_SIZE);
}

/* Returns whether the stub goes on after it. */
static bool put_displaced(struct stub *stub, uint32_t word, uint64_t address)
{
	const uint64_t target = a64_target(word, address);
	const unsigned width = a64_short_branch_width(word);

	if (width) {
		const uint8_t taken = put(stub, word & ~(((UINT32_C(1) << width) - 1) << 5));

		put(stub, a64_jump(2 * (int64_t)A64_INSTRUCTION_SIZE));
		land_here(stub, taken);
	} else if (a64_is_call(word)) {
		stub->record->displaced_call = size_of(stub);
		put_address_in_module(stub, A64_LINK_REGISTER, address + A64_INSTRUCTION_SIZE);
	}
	if (a64_is_direct_branch(word))
		put_jump_into_module(stub, target);
	else if (a64_is_relative(word))
		put_address_in_module(stub, a64_destination(word), target);
	else
		put(stub, word);
	return !a64_is_jump(word) && !a64_is_call(word) && !a64_is_indirect_branch(word);
}

static void put_showing(struct stub *stub, uint32_t ticket, const struct stub_request *request)
{
	put_enter(stub, A64_SHOWING_FRAME_SIZE);
	put_handler_call(stub, ticket | (request->site.flags & SITE_AT_INIT ? TICKET_AT_INIT : 0),
			 request->link,
			 armed_handler_slot(request->site.flags, ticket != TICKET_GUARD));
	put_leave(stub, A64_SHOWING_FRAME_SIZE);
}

void a64_write_stub(uint8_t **stubs, const struct elf_file *file,
		    const struct stub_request *request, struct armed_site *record)
{
	const struct site site = request->site;
	struct stub stub = { .record = record };
	uint64_t available;
	const uint8_t *code = elf_file_at(file, site.address, &available);
	bool goes_on = !(site.flags & SITE_SHARED_WITH_GUARD);

	while (arrlenu(*stubs) % A64_INSTRUCTION_SIZE)
		arrput(*stubs, 0);
	record->stub = (uint32_t)arrlenu(*stubs);
	if (site.flags & SITE_AFTER_SYSTEM_CALL)
		put_showing(&stub, site_ticket_after(site), request);
	else if (!(site.flags & SITE_IS_GUARD))
		put_counting(&stub, request);
	record->displaced = size_of(&stub);
	if (site.flags & SITE_SHARED_WITH_GUARD)
		put_jump(&stub, request->guard_landing);
	/* There are several only where one site fills the gap between two system calls. */
	for (uint8_t at = 0; at < site.size && goes_on; at += A64_INSTRUCTION_SIZE)
		goes_on = put_displaced(&stub, a64_read(code + at), site.address + at);
	if (site.flags & SITE_IS_GUARD)
		put_showing(&stub,
			    site_ticket_before(site, A64_INSTRUCTION_SIZE, A64_INSTRUCTION_SIZE),
			    request);
	if (goes_on)
		put_jump_into_module(&stub, site.address + site.size);
	record->stub_size = size_of(&stub);
	bytes_put(stubs, stub.words, record->stub_size);
}

void a64_connect_stub(uint8_t *stub, uint8_t *code, const struct armed_site *record, uint64_t sites)
{
	const uint32_t to_stub = a64_jump((int64_t)(sites + record->stub - record->address));

	/* It reaches, since the stubs lie in reach of all the code. */
	a64_move_stub(record, stub, (int64_t)sites);
	memcpy(code, &to_stub, sizeof(to_stub));
}
