#include "collector/binary/go_code.h"

#include "collector/binary/system_call_sites.h"
#include "formats/base/bytes.h"

/* Both unwind entries and sites start with their address. */
static int by_address(const void *left, const void *right)
{
	return COMPARE(*(const uint64_t *)left, *(const uint64_t *)right);
}

static bool has_name(const struct go_function *function, const char *name)
{
	return function->name && !strcmp(function->name, name);
}

/* As GOFIPS140, a go:debug line and some vendors' toolchains arrange. */
static bool may_default_to_fips_mode(const struct elf_file *file)
{
	static const char *const signs[] = { "fips140=on", "fips140=debug", "fips140=auto",
					     "/proc/sys/crypto/fips_enabled" };

	for (size_t index = 0; index < COUNT_OF(signs); index++)
		if (elf_file_mentions(file, signs[index], strlen(signs[index])))
			return true;
	return false;
}

struct go_code go_code_read(const struct elf_file *file, const struct go_table *table,
			    struct unwind_entry **entries)
{
	struct go_code go = { .table = table };

	for (uint32_t index = 0; index < table->count; index++) {
		const struct go_function function = go_table_function(table, index);

		if (has_name(&function, "go:textfipsstart"))
			go.hashed = (struct address_range){ function.range.start, UINT64_MAX };
		else if (has_name(&function, "go:textfipsend"))
			go.hashed.end = function.range.end;
		/* Go 1.21 moved the call from the first of these to the second. */
		else if ((has_name(&function, "runtime.doInit") && !go.init_caller.end) ||
			 has_name(&function, "runtime.doInit1"))
			go.init_caller = function.range;
		if (function.is_go && function.range.start < function.range.end)
			arrput(*entries, ((struct unwind_entry){ .range = function.range,
								 .starts_like_a_function = true,
								 .is_go = true }));
	}
	if (table->count)
		array_sort(*entries, by_address);
	go.keeps_hashed = go.hashed.end && may_default_to_fips_mode(file);
	return go;
}

void go_code_mark(const struct go_code *go, struct code_map *map)
{
	map->go = go->table;
	for (uint32_t index = 0; index < go->table->count; index++) {
		const uint64_t recovery = go_table_function(go->table, index).recovery;

		if (recovery)
			code_map_mark(map, recovery, MARK_FROM_OUTSIDE);
	}
}

enum skip_reason go_code_judge(const struct go_code *go, uint64_t address, const char *name)
{
	/*
	 * The first two are called in their middle, with a frame pointer saved below the stack
	 * pointer. Every goroutine returns into the third, at an address that is computed.
	 */
	static const char *const entered_within[] = { "runtime.duffzero", "runtime.duffcopy",
						      "runtime.goexit", "runtime.goexit.abi0" };

	for (size_t index = 0; name && index < COUNT_OF(entered_within); index++)
		if (!strcmp(name, entered_within[index]))
			return SKIP_BRANCHED_INTO;
	return go->keeps_hashed && range_contains(go->hashed, address) ? SKIP_SELF_CHECKED
								       : SKIP_NONE;
}

/* The function's one call through a register, or 0. */
static uint64_t find_indirect_call(const struct elf_file *file, struct address_range function)
{
	struct decoder decoder = { .file = file, .address = function.start };
	struct instruction instruction;
	uint64_t call = 0;

	while (decoder.address < function.end) {
		if (!arch_of(file)->decode(&decoder, &instruction))
			return 0;
		if (!instruction.is_indirect_call)
			continue;
		if (call)
			return 0;
		call = decoder.address - instruction.size;
	}
	return call;
}

uint32_t go_code_place_guards(const struct go_code *go, struct code_map *map, struct site **guards)
{
	const struct system_call init_call = { find_indirect_call(map->file, go->init_caller),
					       go->init_caller.start, go->init_caller };
	const bool times_inits = init_call.address && code_map_is_go(map, init_call.address) &&
				 sites_around_call(map, &init_call, SITE_AT_INIT, guards);

	if (times_inits)
		array_sort(*guards, by_address);
	array_each(guard, *guards) {
		if (!code_map_is_go(map, guard->address))
			continue;
		guard->flags |= SITE_IN_GO;
		guard->red_zone = 0;
	}
	return (go->table->count ? ARMED_HAS_GO : 0) | (times_inits ? ARMED_TIMES_INITS : 0);
}

/* For PACKAGE.init and PACKAGE.init.NUMBER, the package's length. Otherwise 0. */
static size_t package_of_init(const char *name)
{
	const char *end = strchr(strrchr(name, '/') ?: name, '.'), *rest;

	if (!end || strncmp(end, ".init", strlen(".init")) != 0)
		return 0;
	rest = end + strlen(".init");
	if (*rest == '.')
		rest += 1 + strspn(rest + 1, "0123456789");
	return *rest ? 0 : (size_t)(end - name);
}

void go_code_list_inits(const struct go_table *table, uint8_t **bytes)
{
	struct armed_init *inits = NULL;
	struct armed_inits head;
	uint8_t *names = NULL;

	for (uint32_t index = 0; index < table->count; index++) {
		const struct go_function function = go_table_function(table, index);
		const size_t length = function.name ? package_of_init(function.name) : 0;

		if (!length)
			continue;
		arrput(inits, ((struct armed_init){ (uint32_t)function.range.start,
						    (uint32_t)arrlenu(names) }));
		bytes_put(&names, function.name, length);
		arrput(names, 0);
	}
	head.count = (uint32_t)arrlenu(inits);
	bytes_put(bytes, &head, sizeof(head));
	bytes_put(bytes, inits, head.count * sizeof(*inits));
	bytes_put(bytes, names, arrlenu(names));
	arrfree(inits);
	arrfree(names);
}
