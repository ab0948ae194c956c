/* Whether the module's own code allows a jump at each site. */
#include "formats/base/containers.h"
#include "formats/base/search.h"
#include "tests/tools/check-stubs/copy.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

static struct piece *pieces;

/* The last of `count` sites that is not after the address, or NULL. */
static struct checked_site *last_up_to(struct checked_site *sites, size_t count, uint64_t address)
{
	const size_t passed = partition_point(site, sites, count, site->record->address <= address);

	return passed ? &sites[passed - 1] : NULL;
}

static struct checked_site *last_function_site(uint64_t address)
{
	return last_up_to(copy.sites, copy.layout->function_count, address);
}

static struct checked_site *last_guard(uint64_t address)
{
	return last_up_to(copy.sites + copy.layout->function_count, copy.layout->guard_count,
			  address);
}

const struct checked_site *function_site_at(uint64_t address)
{
	const struct checked_site *site = last_function_site(address);

	return site && site->record->address == address ? site : NULL;
}

const struct checked_site *guard_at(uint64_t address)
{
	const struct checked_site *site = last_guard(address);

	return site && site->record->address == address ? site : NULL;
}

/* The site of the last function that starts no later than the address, or NULL. */
static struct checked_site *owner_of(uint64_t address)
{
	const size_t passed = partition_point(site, copy.sites, copy.layout->function_count,
					      site->function->address <= address);

	return passed ? &copy.sites[passed - 1] : NULL;
}

static bool is_inside(const struct prepared_function *function, uint64_t address)
{
	return address - function->address < function->size;
}

bool never_goes_on(const struct listed *instruction)
{
	return is_among(instruction->mnemonic, " hlt jmp ret ud2 ");
}

static bool is_padding(const struct listed *instruction)
{
	return is_among(instruction->mnemonic, " int3 nop nopl nopw ") ||
	       listed_is(instruction, "xchg", "%ax,%ax");
}

static bool changes_flow(const struct listed *instruction)
{
	return instruction->is_direct_branch || never_goes_on(instruction) ||
	       is_among(instruction->mnemonic, " call int int3 syscall ");
}

static bool is_conditional(const struct listed *instruction)
{
	return *instruction->mnemonic == 'j' && !never_goes_on(instruction);
}

/* These work on every x86-64, and raise no arithmetic exception. */
static bool is_harmless(const char *mnemonic)
{
	static const char *const integers =
		" adc add and bswap call cbtw cltd cltq cmp cqto cwtd cwtl dec endbr32 endbr64 "
		"imul "
		"inc lea loop loope loopne mov movabs movsb movsbl movsbq movsbw movslq movswl "
		"movswq "
		"movzbl "
		"movzbq movzbw movzwl movzwq mul neg nop not or pause pop push rcl rcr ret rol ror "
		"sar sbb shl shr sub test xchg xor ";
	static const char *const vectors = " movapd movaps movd movdqa movdqu movq movsd movss "
					   "movupd movups pxor xorpd xorps ";
	char unsized[sizeof(((struct listed *)NULL)->mnemonic)];
	const size_t length = strlen(mnemonic);

	memcpy(unsized, mnemonic, length + 1);
	if (length && strchr("bwlq", mnemonic[length - 1]))
		unsized[length - 1] = '\0';
	return is_among(mnemonic, integers) || is_among(unsized, integers) ||
	       is_among(mnemonic, vectors) || *mnemonic == 'j' ||
	       !strncmp(mnemonic, "cmov", strlen("cmov")) ||
	       !strncmp(mnemonic, "set", strlen("set"));
}

/* Whether its memory, if any, is the stack, the thread's own block or the module's data. */
static bool stays_at_home(const struct listed *instruction, bool has_frame)
{
	const char *operands = instruction->operands, *base = strchr(operands, '(');

	if (is_among(instruction->mnemonic, " lea nopl nopw "))
		return true;
	if (base)
		return !strchr(operands, ':') &&
		       (!strncmp(base, "(%rsp)", strlen("(%rsp)")) ||
			(!strncmp(base, "(%rip)", strlen("(%rip)")) &&
			 segment_of(instruction->target)) ||
			(has_frame && !strncmp(base, "(%rbp)", strlen("(%rbp)"))));
	/* An absolute address is a number without a `$`. */
	for (const char *number = operands; (number = strstr(number, "0x")); number++)
		if (number == operands || (number[-1] != '$' && !strstr(operands, "%fs:")))
			return false;
	return true;
}

/* Whether rbp holds a place on the stack when `last` is reached. */
static bool has_frame_at(const struct listed *code, const struct listed *last)
{
	while (last-- > code) {
		const char *written = strrchr(last->operands, ',');

		if (listed_is(last, "mov", "%rsp,%rbp"))
			return true;
		if (!is_among(last->mnemonic, " cmp push test ") &&
		    is_among(written ? written + 1 : last->operands, " %rbp %ebp %bp %bpl "))
			return false;
	}
	return false;
}

/* Go's code looks at the goroutine, which is in r14 at a function's start. */
static bool reads_goroutine(const struct listed *code, const struct listed *last)
{
	for (const struct listed *each = code; each < last; each++)
		if (strstr(each->operands, ",%r14"))
			return false;
	return is_harmless(last->mnemonic) && strstr(last->operands, "(%r14)");
}

static bool has_moved_stack(const struct listed *code, const struct listed *last)
{
	while (last-- > code)
		if (!strcmp(last->mnemonic, "push") ||
		    (!strcmp(last->mnemonic, "sub") && strstr(last->operands, ",%rsp")))
			return true;
	return false;
}

/* How far below the stack pointer the instructions up to `end` keep anything. */
static long red_zone_in_use(const struct listed *code, uint64_t end)
{
	long frame_depth = -1; /* of rsp below rbp, while that is a frame pointer */
	long deepest = 0;

	for (const struct listed *each = code; each < code + arrlen(code) && each->address < end;
	     each++) {
		const char *minus = strstr(each->operands, "-0x");
		char *base = NULL;
		const long depth = minus ? strtol(minus + 1, &base, 16) : 0;

		if (base && strcmp(each->mnemonic, "lea") != 0) {
			if (!strncmp(base, "(%rsp)", strlen("(%rsp)")))
				deepest = MAX(deepest, depth);
			if (frame_depth >= 0 && !strncmp(base, "(%rbp)", strlen("(%rbp)")))
				deepest = MAX(deepest, depth - frame_depth);
		}
		if (listed_is(each, "mov", "%rsp,%rbp"))
			frame_depth = 0;
		else if (frame_depth >= 0 && !strcmp(each->mnemonic, "push"))
			frame_depth += (long)sizeof(uint64_t);
		else if (frame_depth >= 0 && !strcmp(each->mnemonic, "sub") &&
			 *each->operands == '$' && strstr(each->operands, ",%rsp"))
			frame_depth += (int32_t)strtoul(each->operands + 1, NULL, 16);
		else if (strstr(each->operands, ",%rsp") || strstr(each->operands, ",%rbp"))
			frame_depth = -1;
	}
	return MIN(deepest, RED_ZONE);
}

static void check_branch(const struct listed *branch)
{
	const struct checked_site *covering[] = { last_function_site(branch->target - 1),
						  last_guard(branch->target - 1) };
	const struct checked_site *owner = owner_of(branch->target);

	copy.branch_count++;
	for (size_t index = 0; index < COUNT_OF(covering); index++)
		if (covering[index] &&
		    branch->target - covering[index]->record->address < JUMP_SIZE)
			report(covering[index], "the %s at %#" PRIx64 " leads into its jump",
			       branch->mnemonic, branch->address);
	if (covering[1] && covering[1]->record->flags & SITE_BEFORE_SYSTEM_CALL &&
	    covering[1]->displaced && branch->target <= arrlast(covering[1]->displaced).end)
		report(covering[1], "the %s at %#" PRIx64 " reaches its system call unseen",
		       branch->mnemonic, branch->address);
	if (owner && branch->target > owner->function->address &&
	    branch->target <= owner->record->address &&
	    !is_inside(owner->function, branch->address))
		report(owner, "the %s at %#" PRIx64 " reaches it without calling its function",
		       branch->mnemonic, branch->address);
}

bool is_before_exit(const struct armed_site *site)
{
	static const uint8_t ticket_and_call[] = { 0xb9, TICKET_BEFORE_EXIT, 0, 0, 0, 0xff, 0x15 };

	return site->flags & SITE_BEFORE_SYSTEM_CALL &&
	       memmem(copy.stubs + site->stub, site->stub_size, ticket_and_call,
		      sizeof(ticket_and_call));
}

/* Returns the end of the instructions that the stub must run, or NULL. */
static const struct listed *find_displaced(const struct checked_site *site,
					   const struct listed *code, const struct listed *first)
{
	const struct listed *const limit = code + arrlen(code), *next = first, *end = NULL;
	const struct checked_site *guard = guard_at(first->address);
	const uint8_t flags = guard ? guard->record->flags : 0;
	const bool is_guard = flags & SITE_IS_GUARD;
	const char *guarded = flags & SITE_BEFORE_GATE ? "call" : "syscall";

	for (; next < limit && (next->address < first->address + JUMP_SIZE ||
				(is_guard && !is_before_exit(guard->record) &&
				 strcmp(next->mnemonic, guarded) != 0));
	     next++) {
		if (end && !is_padding(next))
			return report(site, "its jump covers more than its function"), NULL;
		if (!strcmp(next->mnemonic, "call") && next->end < first->address + JUMP_SIZE)
			return report(site, "a call would return into its jump"), NULL;
		if (is_guard && changes_flow(next) &&
		    !(flags & SITE_BEFORE_SYSTEM_CALL && is_conditional(next)))
			return report(site, "the guard does not lead to a system call"), NULL;
		end = end ?: never_goes_on(next) ? next + 1 : NULL;
	}
	if (next[-1].end < first->address + JUMP_SIZE || (is_guard && next == limit))
		return report(site, "its jump runs into the next function"), NULL;
	return end ?: next;
}

static void take_displaced(struct checked_site *site, const struct listed *code)
{
	const struct listed *first = listed_at(code, site->record->address), *end;

	if (!first) {
		report(site, "it is inside an instruction");
		return;
	}
	end = find_displaced(site, code, first);
	for (const struct listed *each = first; end && each < end; each++) {
		const bool may_fault = !(site->is_go && reads_goroutine(code, each)) &&
				       !(is_harmless(each->mnemonic) &&
					 stays_at_home(each, has_frame_at(code, each)));

		arrput(site->displaced, *each);
		if (may_fault && site->is_go && site->function && has_moved_stack(code, each))
			report(site, "Go would not find the caller if `%s %s` faults",
			       each->mnemonic, each->operands);
		/* A guard is never restored, and is worth the stub's address in such a fault. */
		if (!(site->record->flags & SITE_MAY_FAULT) && !guard_at(first->address) &&
		    may_fault)
			report(site, "it stays armed, but `%s %s` can fault", each->mnemonic,
			       each->operands);
	}
}

static void check_function(struct checked_site *site, const struct listed *code)
{
	const struct prepared_function *function = site->function;
	const uint64_t address = site->record->address;
	bool is_in_loop = false;

	if (!is_inside(function, address))
		report(site, "it is outside its function");
	array_each(each, code) {
		if (each->address < address && changes_flow(each))
			report(site, "a call need not reach it, for the %s at %#" PRIx64,
			       each->mnemonic, each->address);
		is_in_loop |= each->is_direct_branch && *each->mnemonic != 'c' &&
			      is_inside(function, each->address) &&
			      each->target >= function->address && each->target <= address;
	}
	site->red_zone = red_zone_in_use(code, address);
	if (is_in_loop && !site->is_go && red_zone_in_use(code, function->address + function->size))
		site->red_zone = RED_ZONE;
	take_displaced(site, code);
}

static void check_piece(size_t number, const struct listed *code)
{
	const struct piece *piece = &pieces[number];
	struct checked_site *owner = owner_of(piece->address);

	copy.instruction_count += arrlenu(code);
	if (owner && owner->function->address == piece->address)
		check_function(owner, code);
	for (struct checked_site *guard = last_guard(piece->address + piece->size - 1);
	     guard && guard >= copy.sites && !guard->function &&
	     guard->record->address >= piece->address;
	     guard--) {
		guard->red_zone = guard->is_go ? 0 : RED_ZONE;
		take_displaced(guard, code);
	}
	array_each(each, code)
		if (each->is_direct_branch && each->end <= piece->address + piece->size)
			check_branch(each);
}

/* Each armed function starts a piece, so that data among the code misleads objdump only briefly. */
static void cut_section(const Elf64_Shdr *section)
{
	const struct checked_site *const limit = copy.sites + copy.layout->function_count;
	const uint64_t end = section->sh_addr + section->sh_size;

	for (uint64_t start = section->sh_addr, cut; start < end; start = cut) {
		const struct checked_site *owner = owner_of(start);
		const struct checked_site *next = owner ? owner + 1 : copy.sites;

		cut = next < limit ? MIN(next->function->address, end) : end;
		arrput(pieces,
		       ((struct piece){ start, copy.file + offset_of(start), cut - start }));
	}
}

void check_sites(void)
{
	const Elf64_Ehdr *header = (const Elf64_Ehdr *)copy.file;
	const Elf64_Shdr *sections = (const Elf64_Shdr *)(copy.file + header->e_shoff);

	for (int index = 0; index < header->e_shnum; index++)
		if (sections[index].sh_flags & SHF_EXECINSTR)
			cut_section(&sections[index]);
	list_pieces(pieces, check_piece);
	array_each(site, copy.sites)
		if (!site->displaced && !copy.finding_count)
			report(site, "it is in no section of code");
	arrfree(pieces);
}
