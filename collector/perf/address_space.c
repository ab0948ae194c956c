#include "collector/perf/address_space.h"

#include "shm/os/page.h"

#include <search.h>
#include <sys/mman.h>

/* A mapping, or a module with its .bss, which is anonymous memory to the kernel. */
struct range {
	uint64_t start, end;
	uint64_t bias; /* an address, less its offset in the file or its ELF virtual address */
	uint64_t code; /* of a module: while this is mapped from the file, the module is there */
	struct backing *backing;
	bool is_code;
};

/* Ranges that overlap are equal, so a search finds one that overlaps its key. */
static int by_address(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return a->end <= b->start ? -1 : a->start >= b->end;
}

static struct range *find_overlap(void *const *tree, uint64_t start, uint64_t end)
{
	struct range **found =
		tfind(&(struct range){ .start = start, .end = end }, tree, by_address);

	return found ? *found : NULL;
}

static const struct range *range_at(void *const *tree, uint64_t address)
{
	return find_overlap(tree, address, address + 1);
}

/* Its place must be free. */
static void insert(void **tree, struct range range)
{
	if (range.start < range.end)
		memory_checked(tsearch(memory_copy(&range, sizeof(range)), tree, by_address));
}

/* Takes out one that overlaps `range`. False if there is none. */
static bool take_overlap(void **tree, const struct range *range, struct range *taken)
{
	struct range *found = find_overlap(tree, range->start, range->end);

	if (!found)
		return false;
	*taken = *found;
	tdelete(found, tree, by_address);
	free(found);
	return true;
}

static void add_mapping(struct address_space *space, struct range mapping)
{
	struct range head;

	while (mapping.start < mapping.end && take_overlap(&space->mappings, &mapping, &head)) {
		struct range tail = head;

		head.end = mapping.start;
		tail.start = mapping.end;
		insert(&space->mappings, head);
		insert(&space->mappings, tail);
	}
	insert(&space->mappings, mapping);
}

static void add_module(struct address_space *space, const struct perf_mapping *mapping,
		       struct backing *backing)
{
	const Elf64_Phdr *segments = backing->segments, *code = NULL;
	struct range module = { .code = mapping->start, .backing = backing }, replaced;

	/* This may be a part of a module that is known, whose protection has changed. */
	if (!segments || address_space_find(space, mapping->start).is_module)
		return;
	array_each(segment, segments)
		if (segment->p_flags & PF_X && page_floor(segment->p_offset) == mapping->offset)
			code = segment;
	if (!code)
		return;
	module.bias = mapping->start - page_floor(code->p_vaddr);
	module.start = module.bias + page_floor(segments[0].p_vaddr);
	module.end =
		module.bias + page_ceiling(arrlast(segments).p_vaddr + arrlast(segments).p_memsz);
	while (take_overlap(&space->modules, &module, &replaced))
		continue;
	insert(&space->modules, module);
}

void address_space_map(struct address_space *space, const struct perf_mapping *mapping,
		       struct backing *backing)
{
	add_mapping(space,
		    (struct range){ .start = mapping->start,
				    .end = mapping->start + mapping->size,
				    .bias = backing->inode ? mapping->start - mapping->offset : 0,
				    .backing = backing,
				    .is_code = mapping->protection & PROT_EXEC });
	if (mapping->protection & PROT_EXEC)
		add_module(space, mapping, backing);
}

struct place address_space_find(const struct address_space *space, uint64_t address)
{
	const struct range *mapping = range_at(&space->mappings, address);
	const struct range *module = mapping ? range_at(&space->modules, address) : NULL;
	const struct range *code = module ? range_at(&space->mappings, module->code) : NULL;

	if (!mapping)
		return (struct place){ 0 };
	if (code && code->backing == module->backing &&
	    (mapping->backing == module->backing || !mapping->backing->inode))
		return (struct place){ module->backing, module->bias, true, mapping->is_code };
	return (struct place){ mapping->backing, mapping->bias, false, mapping->is_code };
}

static void copy_node(const void *node, VISIT visit, void *tree)
{
	if (visit == preorder || visit == leaf)
		insert(tree, **(struct range *const *)node);
}

struct address_space address_space_copy(const struct address_space *space)
{
	struct address_space copy = { 0 };

	twalk_r(space->mappings, copy_node, &copy.mappings);
	twalk_r(space->modules, copy_node, &copy.modules);
	return copy;
}

void address_space_free(struct address_space *space)
{
	tdestroy(space->mappings, free);
	tdestroy(space->modules, free);
	*space = (struct address_space){ 0 };
}
