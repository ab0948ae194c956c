#include "collector/perf/area_catalog.h"

#include "collector/analysis/module_match.h"
#include "collector/binary/describe.h"
#include "collector/modules/companions.h"
#include "collector/perf/mapped_inode.h"
#include "collector/perf/perf_map.h"
#include "collector/prepared/prepared.h"
#include "formats/model/stacks.h"
#include "shm/exec/elf_headers.h"
#include "shm/exec/session.h"
#include "shm/os/sys.h"

#include <fcntl.h>
#include <unistd.h>
#include <xxhash.h>

#define POOL_PREFIX "/memfd:onset-"

static struct backing *find(struct area_catalog *catalog, const char *path, uint64_t inode,
			    uint64_t seed)
{
	const uint64_t key = XXH3_64bits_withSeed(path, strlen(path), seed);
	struct backing *backing = hmget(catalog->backings, key);

	if (backing)
		return backing;
	backing = memory_zeroed(1, sizeof(*backing));
	*backing = (struct backing){ .path = memory_copy(path, strlen(path)),
				     .inode = inode,
				     .is_probe = !strcmp(base_name(path), PROBE_FILE_NAME) ||
						 !strncmp(path, POOL_PREFIX, strlen(POOL_PREFIX)),
				     .fd = -1 };
	hmput(catalog->backings, key, backing);
	if (inode)
		hmput(catalog->latest, XXH3_64bits_withSeed(path, strlen(path), inode), backing);
	return backing;
}

struct backing *area_catalog_memory(struct area_catalog *catalog, const char *name)
{
	return find(catalog, name, 0, 0);
}

struct backing *area_catalog_find(struct area_catalog *catalog, const struct perf_mapping *mapping)
{
	const uint64_t file[] = { mapping->device, mapping->inode, mapping->generation };

	/* Shared anonymous memory is a deleted /dev/zero. */
	if (!strcmp(mapping->path, KERNEL_ANONYMOUS) ||
	    !strcmp(mapping->path, "/dev/zero (deleted)"))
		return area_catalog_memory(catalog, AREA_ANONYMOUS);
	if (!mapping->inode)
		return area_catalog_memory(catalog, mapping->path);
	return find(catalog, mapping->path, mapping->inode, XXH3_64bits(file, sizeof(file)));
}

/* The target may have had another root, or the file may have been replaced, so check the inode. */
static int open_same_file(const struct backing *backing, struct stat *file)
{
	int fd;

	if (stat(backing->path, file) || !S_ISREG(file->st_mode))
		return -1;
	fd = open(backing->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	if (fd < 0 || file->st_ino == backing->inode || perf_maps_as_inode(fd, backing->inode))
		return fd;
	close(fd);
	return -1;
}

static Elf64_Phdr *read_segments(int fd)
{
	Elf64_Phdr *segments = NULL, segment;
	struct elf_headers elf;

	/* The sections and symbols of a 32-bit file cannot be read, so it is no module. */
	if (!elf_headers_read(&elf, fd) || !elf.is_64_bit)
		return NULL;
	while (elf_next_segment(&elf, &segment))
		if (segment.p_type == PT_LOAD)
			arrput(segments, segment);
	return segments;
}

bool area_catalog_open_module(struct area_catalog *catalog, struct backing *backing)
{
	struct stat file;
	const int fd = backing->was_opened || !backing->inode ? -1 : open_same_file(backing, &file);

	backing->was_opened = true;
	if (fd < 0)
		return backing->segments;
	/* No read-ahead: in a cold run it would spare the program some of its faults. */
	posix_fadvise(fd, 0, 0, POSIX_FADV_RANDOM);
	backing->segments = read_segments(fd);
	backing->identity = file_identity_of(&file);
	backing->headers_hash = backing->segments ? prepared_headers_hash(fd) : 0;
	if (backing->segments && catalog->fd_budget) {
		backing->fd = fd;
		catalog->fd_budget--;
	} else {
		close(fd);
	}
	return backing->segments;
}

struct backing *area_catalog_module_at(struct area_catalog *catalog, const char *path)
{
	struct file_identity identity;
	struct backing *backing;
	struct stat file;

	if (stat(path, &file))
		return NULL;
	identity = file_identity_of(&file);
	backing = hmget(catalog->latest, XXH3_64bits_withSeed(path, strlen(path), file.st_ino));
	if (!backing || !area_catalog_open_module(catalog, backing) ||
	    backing->identity.modified_ns != identity.modified_ns)
		backing = find(catalog, path, file.st_ino, (uint64_t)identity.modified_ns);
	return area_catalog_open_module(catalog, backing) ? backing : NULL;
}

struct backing *area_catalog_jit(struct area_catalog *catalog, int pid, uint64_t start_ns)
{
	const uint64_t process[] = { (uint64_t)pid, start_ns };
	const uint64_t hash = XXH3_64bits(process, sizeof(process));
	struct backing *backing = find(catalog, AREA_JIT, 0, hash);

	backing->headers_hash = hash;
	backing->jit_pid = pid;
	backing->jit_start_ns = start_ns;
	return backing;
}

struct frame_rules *area_catalog_rules(struct area_catalog *catalog, struct backing *module)
{
	if (!module->were_rules_read) {
		const int fd =
			module->fd >= 0 ? module->fd : open_same_file(module, &(struct stat){ 0 });

		module->rules = catalog->unwinder->read_rules(fd, fd == module->fd);
		if (fd != module->fd)
			sys_close(fd);
	}
	module->were_rules_read = true;
	return module->rules;
}

static struct trace_area area_of(const struct area_catalog *catalog, const struct backing *backing,
				 bool is_module)
{
	/*
	 * Not by inode, so that one package on many machines is one area. Reproducible builds share
	 * their time, so the headers count too, with the build id.
	 */
	const uint64_t build[] = { backing->identity.size, (uint64_t)backing->identity.modified_ns,
				   backing->headers_hash };

	return (struct trace_area){ .path = native_intern_string(catalog->writer, backing->path),
				    .identity = is_module ? XXH3_64bits(build, sizeof(build)) : 0,
				    .flags = is_module ? AREA_IS_MODULE : 0 };
}

static uint32_t number_of(struct area_catalog *catalog, struct backing *backing, bool is_module)
{
	uint32_t *number = is_module ? &backing->as_module : &backing->as_file;

	if (!*number) {
		const struct trace_area area = area_of(catalog, backing, is_module);

		*number = 1 + native_write_area(catalog->writer, &area);
	}
	return *number - 1;
}

uint32_t area_catalog_number(struct area_catalog *catalog, struct backing *backing)
{
	return number_of(catalog, backing, false);
}

uint32_t area_catalog_touch(struct area_catalog *catalog, struct backing *module, uint64_t address)
{
	hmputs(module->touched, (__typeof__(*module->touched)){ address });
	return number_of(catalog, module, true);
}

struct describer {
	struct native_writer *writer;
	struct trace_area area;
};

static void add_extent(void *context, bool is_section, const char *name, uint64_t address,
		       uint64_t size, bool is_code)
{
	struct describer *describer = context;
	struct trace_extent **extents =
		is_section ? &describer->area.sections : &describer->area.symbols;

	arrput(*extents,
	       ((struct trace_extent){ address, size, native_intern_string(describer->writer, name),
				       is_code }));
}

/* The ctime is left out, since deleting a file changes that and not the content. */
static bool is_unchanged(const struct backing *module)
{
	struct stat file;

	return !fstat(module->fd, &file) && file_identity_of(&file).size == module->identity.size &&
	       file_identity_of(&file).modified_ns == module->identity.modified_ns;
}

static void describe_one(struct area_catalog *catalog, struct backing *module,
			 describe_function *describe)
{
	struct describer describer = { catalog->writer, area_of(catalog, module, true) };
	struct description facts = { .names_all_functions = module->has_frames,
				     .add = add_extent,
				     .context = &describer };
	struct trace_area *area = &describer.area;
	uint64_t *addresses = NULL;

	for (size_t index = 0; index < hmlenu(module->touched); index++)
		arrput(addresses, module->touched[index].key);
	array_sort(addresses, compare_uint64);
	if (module->fd < 0 && !module->jit_pid)
		module->fd = open_same_file(module, &(struct stat){ 0 });
	if (module->jit_pid
		    ? perf_map_describe(module->jit_pid, module->jit_start_ns, addresses, &facts)
		    : is_unchanged(module) &&
			      !describe(module->fd, module->path, addresses, &facts)) {
		area->flags |= AREA_IS_DESCRIBED | (facts.is_program ? AREA_IS_PROGRAM : 0) |
			       (facts.is_movable ? AREA_IS_MOVABLE : 0) |
			       (facts.has_packed_relocations ? AREA_HAS_PACKED_RELOCATIONS : 0);
		area->relative_relocations = facts.relative_relocations;
		native_write_area(catalog->writer, area);
	}
	sys_close(module->fd);
	module->fd = -1;
	arrfree(area->sections);
	arrfree(area->symbols);
	arrfree(addresses);
}

void area_catalog_describe(struct area_catalog *catalog)
{
	describe_function *describe = catalog->backings ? companion_load("describe_module") : NULL;

	for (size_t index = 0; describe && index < hmlenu(catalog->backings); index++)
		if (catalog->backings[index].value->as_module)
			describe_one(catalog, catalog->backings[index].value, describe);
}

void area_catalog_free(struct area_catalog *catalog)
{
	for (size_t index = 0; index < hmlenu(catalog->backings); index++) {
		struct backing *backing = catalog->backings[index].value;

		sys_close(backing->fd);
		if (backing->rules)
			catalog->unwinder->free_rules(backing->rules);
		arrfree(backing->segments);
		hmfree(backing->touched);
		free(backing->path);
		free(backing);
	}
	hmfree(catalog->backings);
	hmfree(catalog->latest);
}
