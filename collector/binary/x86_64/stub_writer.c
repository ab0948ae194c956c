/* Writes the stubs that shm/x86_64/stubs.h shows. */
#include "collector/binary/x86_64/x86.h"
#include "collector/binary/x86_64/zydis.h"
#include "formats/base/bytes.h"
#include "shm/x86_64/stubs.h"

enum {
	MAX_STUB_SIZE = 160,
	PUSH_RCX = 0x51,
	POP_RCX = 0x59,
	JRCXZ = 0xe3,
	SHORT_JUMP = 0xeb,
	CALL_TO_JUMP = (4 - 2) << 3, /* in the ModRM byte of an indirect one */
	MAX_SHORT_BRANCHES = 3,	     /* that can start within a jump's bytes */
};

struct stub {
	uint8_t code[MAX_STUB_SIZE];
	uint8_t size;
	uint8_t reference_count;
	struct armed_site *record;
};

#define PUT(stub, ...)                                                                             \
	put(stub, (const uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

static void put(struct stub *stub, const void *bytes, size_t size)
{
	memcpy(stub->code + stub->size, bytes, size);
	stub->size = (uint8_t)(stub->size + size);
}

/* Sets the four bytes at `field`, in an instruction that ends with the stub so far. */
static void aim(struct stub *stub, uint8_t field, uint64_t target)
{
	const int32_t distance = (int32_t)(target - (stub->record->stub + stub->size));

	memcpy(stub->code + field, &distance, sizeof(distance));
}

static void aim_into_module(struct stub *stub, uint8_t field, uint64_t target)
{
	aim(stub, field, target);
	stub->record->references[stub->reference_count++] = field;
}

/* Ends an instruction with the distance to something that moves along with the stubs. */
static void put_distance(struct stub *stub, uint64_t target)
{
	stub->size += 4;
	aim(stub, stub->size - 4, target);
}

static void put_jump_into_module(struct stub *stub, uint64_t target)
{
	PUT(stub, X86_JUMP, 0, 0, 0, 0);
	aim_into_module(stub, stub->size - 4, target);
}

/* Returns the end of a short branch, for land_here. */
static uint8_t put_branch(struct stub *stub, uint8_t opcode, uint8_t target)
{
	PUT(stub, opcode, (uint8_t)(target - (stub->size + 2)));
	return stub->size;
}

static void land_here(struct stub *stub, uint8_t branch_end)
{
	stub->code[branch_end - 1] = (uint8_t)(stub->size - branch_end);
}

static void put_enter(struct stub *stub)
{
	if (stub->record->red_zone)
		PUT(stub, 0x48, 0x8d, 0x64, 0x24,
		    (uint8_t)-stub->record->red_zone); /* lea -red_zone(%rsp), %rsp */
	PUT(stub, PUSH_RCX);
}

static void put_leave(struct stub *stub)
{
	PUT(stub, POP_RCX);
	if (stub->record->red_zone)
		PUT(stub, 0x48, 0x8d, 0xa4, 0x24, stub->record->red_zone, 0, 0,
		    0); /* lea red_zone(%rsp), %rsp */
}

static void put_handler_call(struct stub *stub, uint32_t ticket, uint64_t handler)
{
	PUT(stub, 0xb9); /* mov $ticket, %ecx */
	put(stub, &ticket, sizeof(ticket));
	PUT(stub, 0xff, 0x15); /* call *handler(%rip) */
	put_distance(stub, handler);
}

static void put_counting(struct stub *stub, const struct stub_request *request)
{
	const uint64_t tally = request->link + offsetof(struct armed_link, tallies) +
			       request->ticket * sizeof(struct armed_tally);
	const uint64_t calls_left = tally + offsetof(struct armed_tally, calls_left);
	const bool may_fault = request->site.flags & SITE_MAY_FAULT;
	uint8_t handled, parked;

	put_handler_call(stub, request->ticket | (may_fault ? TICKET_MAY_FAULT : 0),
			 request->link + armed_handler_slot(request->site.flags, false));
	if (may_fault)
		PUT(stub, JRCXZ, 2);
	handled = put_branch(stub, SHORT_JUMP, 0);
	if (may_fault) {
		put_leave(stub);
		put_jump_into_module(stub, request->site.address);
	}
	stub->record->landing = stub->size;
	put_enter(stub);
	PUT(stub, 0x0f, 0xb6, 0x0d); /* movzbl state(%rip), %ecx */
	put_distance(stub, tally + offsetof(struct armed_tally, state));
	put_branch(stub, JRCXZ, 0);
	PUT(stub, 0x8d, 0x49, 0xff); /* lea -1(%rcx), %ecx */
	parked = put_branch(stub, JRCXZ, 0);
	PUT(stub, 0x0f, 0xb6, 0x0d); /* movzbl calls_left(%rip), %ecx */
	put_distance(stub, calls_left);
	PUT(stub, 0x8d, 0x49, 0xff, 0x88, 0x0d); /* the same lea; mov %cl, calls_left(%rip) */
	put_distance(stub, calls_left);
	put_branch(stub, JRCXZ, 0);
	land_here(stub, handled);
	land_here(stub, parked);
	put_leave(stub);
}

static void put_return_address(struct stub *stub, uint64_t address)
{
	stub->record->displaced_call = stub->size;
	PUT(stub, 0x50, 0x50, 0x48, 0x8d, 0x05, 0, 0, 0,
	    0); /* push, push, lea address(%rip), %rax */
	aim_into_module(stub, stub->size - 4, address);
	PUT(stub, 0x48, 0x89, 0x44, 0x24, 0x08, 0x58); /* mov %rax, 8(%rsp); pop %rax */
}

/* Copies one instruction, other than a direct jump or call. A short branch is left to be aimed. */
static void put_copy(struct stub *stub, const uint8_t *code, const ZydisDecodedInstruction *decoded,
		     uint64_t target)
{
	const uint8_t start = stub->size;

	put(stub, code, decoded->length);
	if (decoded->mnemonic == ZYDIS_MNEMONIC_CALL)
		stub->code[start + decoded->raw.modrm.offset] += CALL_TO_JUMP;
	if (zydis_is_rip_relative(decoded))
		aim_into_module(stub, start + decoded->raw.disp.offset, target);
	else if (decoded->raw.imm[0].is_relative && decoded->raw.imm[0].size == 32)
		aim_into_module(stub, start + decoded->raw.imm[0].offset, target);
}

/* With `goes_back`, the program goes on from there. */
static void put_displaced(struct stub *stub, const struct elf_file *file, struct site site,
			  bool goes_back)
{
	struct {
		uint8_t end;
		uint64_t target;
	} branches[MAX_SHORT_BRANCHES];
	uint64_t available;
	const uint8_t *code = elf_file_at(file, site.address, &available);
	ZydisDecodedInstruction decoded;
	size_t branch_count = 0;
	uint8_t past_branches = 0;

	for (uint8_t at = 0; at < site.size && zydis_decode(code + at, available - at, &decoded);
	     at += decoded.length) {
		const uint64_t target = zydis_target(&decoded, site.address + at);
		const bool is_relative = decoded.raw.imm[0].is_relative;
		const bool is_call = decoded.mnemonic == ZYDIS_MNEMONIC_CALL;
		const bool leaves = is_call || decoded.mnemonic == ZYDIS_MNEMONIC_JMP;

		if (is_call)
			put_return_address(stub, site.address + site.size);
		if (leaves && is_relative)
			put_jump_into_module(stub, target);
		else
			put_copy(stub, code + at, &decoded, target);
		if (!leaves && is_relative && decoded.raw.imm[0].size == 8) {
			branches[branch_count].end = stub->size;
			branches[branch_count++].target = target;
		}
		goes_back &= !leaves && decoded.mnemonic != ZYDIS_MNEMONIC_RET;
	}
	if (goes_back)
		put_jump_into_module(stub, site.address + site.size);
	else if (branch_count && site.flags & SITE_IS_GUARD)
		past_branches = put_branch(stub, SHORT_JUMP, 0);
	for (size_t index = 0; index < branch_count; index++) {
		land_here(stub, branches[index].end);
		put_jump_into_module(stub, branches[index].target);
	}
	if (past_branches)
		land_here(stub, past_branches);
}

static void put_showing(struct stub *stub, uint32_t ticket, const struct stub_request *request)
{
	const uint16_t flags = request->site.flags;

	put_enter(stub);
	put_handler_call(stub, ticket | (flags & SITE_AT_INIT ? TICKET_AT_INIT : 0),
			 request->link + armed_handler_slot(flags, ticket != TICKET_GUARD));
	put_leave(stub);
}

void x86_write_stub(uint8_t **stubs, const struct elf_file *file,
		    const struct stub_request *request, struct armed_site *record)
{
	const struct site site = request->site;
	struct stub stub = { .record = record };

	record->stub = (uint32_t)arrlenu(*stubs);
	if (site.flags & SITE_AFTER_SYSTEM_CALL)
		put_showing(&stub, site_ticket_after(site), request);
	else if (!(site.flags & SITE_IS_GUARD))
		put_counting(&stub, request);
	record->displaced = stub.size;
	if (site.flags & SITE_SHARED_WITH_GUARD) {
		PUT(&stub, X86_JUMP);
		put_distance(&stub, request->guard_landing);
	} else {
		put_displaced(&stub, file, site, !(site.flags & SITE_IS_GUARD));
	}
	if (site.flags & SITE_IS_GUARD) {
		put_showing(&stub, site_ticket_before(site, X86_SYSTEM_CALL_SIZE, X86_JUMP_SIZE),
			    request);
		put_jump_into_module(&stub, site.address + site.size);
	}
	record->stub_size = stub.size;
	bytes_put(stubs, stub.code, stub.size);
}

void x86_connect_stub(uint8_t *stub, uint8_t *code, const struct armed_site *record, uint64_t sites)
{
	const int32_t to_stub =
		x86_displacement(record->address, sites + record->stub + record->landing);

	/* It reaches, since an instruction with a target too far away is pinned. */
	x86_move_stub(record, stub, (int64_t)sites);
	code[0] = X86_JUMP;
	memcpy(code + 1, &to_stub, sizeof(to_stub));
}
