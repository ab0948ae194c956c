/*
 * What a recording's processes have mapped. Sections and symbols are read only at the end: that
 * takes long enough for buffers to overflow, and would warm the files of a cold run.
 */
#pragma once

#include "collector/perf/perf_buffers.h"
#include "collector/prepared/file_identity.h"
#include "formats/native/writer.h"

#include <elf.h>

/* What the kernel's records call memory without a file or a name. */
#define KERNEL_ANONYMOUS "//anon"

/* A file, or one kind of memory. */
struct backing {
	char *path;
	uint64_t inode; /* 0 for memory */
	bool is_probe;	/* the probe's library or its pool */
	bool was_opened;
	int fd; /* keeps a module at hand when it is deleted; -1 beyond the budget */
	struct file_identity identity;
	uint64_t headers_hash;
	Elf64_Phdr *segments;	     /* an array of the loaded ones, for a module */
	uint32_t as_file, as_module; /* 0, or 1 + its area in the trace */
	struct {
		uint64_t key;
	} * touched; /* a set of addresses in the module */
	bool has_frames, were_rules_read;
	struct frame_rules *rules; /* or NULL */
	int jit_pid;		   /* of the process whose generated code it is, or 0 */
	uint64_t jit_start_ns;
};

struct area_catalog {
	struct native_writer *writer;
	size_t fd_budget;
	struct {
		uint64_t key;
		struct backing *value;
	} * backings, *latest;		 /* the second has files by their path and inode alone */
	const struct unwinder *unwinder; /* or NULL */
};

struct backing *area_catalog_find(struct area_catalog *catalog, const struct perf_mapping *mapping);
/* For a name such as AREA_HEAP. */
struct backing *area_catalog_memory(struct area_catalog *catalog, const char *name);
/* Reads its segments. False if it is no ELF file, or is no longer at its path. */
bool area_catalog_open_module(struct area_catalog *catalog, struct backing *backing);

/* The module that is at this path now, or NULL. It needs no record of a mapping. */
struct backing *area_catalog_module_at(struct area_catalog *catalog, const char *path);
/* The code that one process has generated. It counts as a module. */
struct backing *area_catalog_jit(struct area_catalog *catalog, int pid, uint64_t start_ns);
/* A module's, for the unwinder. They are read on first use. */
struct frame_rules *area_catalog_rules(struct area_catalog *catalog, struct backing *module);

/* Its area's number in the trace, as plain memory or a plain file. */
uint32_t area_catalog_number(struct area_catalog *catalog, struct backing *backing);
/* Its area's number as a module. The symbol at `address` will be written at the end. */
uint32_t area_catalog_touch(struct area_catalog *catalog, struct backing *module, uint64_t address);

/* Writes the modules' sections, and the symbols that were touched. */
void area_catalog_describe(struct area_catalog *catalog);
void area_catalog_free(struct area_catalog *catalog);
