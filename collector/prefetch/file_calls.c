#include "collector/prefetch/file_calls.h"

#include "collector/os/process_facts.h"
#include "shm/os/page.h"

#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

/* As for preadv2: the read began at the descriptor's own position. */
#define AT_POSITION UINT64_MAX

static void add_read(const struct file_call *call, uint64_t fd, uint64_t offset, uint64_t size,
		     struct disk_files *files)
{
	const size_t file =
		size ? disk_files_find_open(files, call->thread, (int)fd) : NO_DISK_FILE;
	char facts[32];

	if (file == NO_DISK_FILE)
		return;
	if (offset == AT_POSITION) {
		snprintf(facts, sizeof(facts), "fdinfo/%d", (int)fd);
		if (!process_read_number(call->thread, facts, "pos:", &offset) || offset < size)
			return;
		offset -= size;
	}
	file_use_add_bytes(files->use, file, offset, size);
}

/* For a call that takes the address of an offset, which it has advanced, or else NULL. */
static void add_copy(const struct file_call *call, uint64_t fd, uint64_t address, uint64_t size,
		     struct disk_files *files)
{
	add_read(call, fd,
		 address ? (uint64_t)ptrace(PTRACE_PEEKDATA, call->thread, address, NULL) - size
			 : AT_POSITION,
		 size, files);
}

void file_call_enter(const struct file_call *call, struct mapped_files *mapped)
{
	const uint64_t *arguments = call->arguments;

	switch (call->number) {
	case SYS_mmap:
		if (!(arguments[3] & MAP_FIXED))
			return;
		/* fall through */
	case SYS_munmap:
	case SYS_mremap:
	case SYS_madvise:
		mapped_files_collect(mapped, arguments[0],
				     arguments[0] + page_ceiling(arguments[1]));
		return;
	case SYS_execve:
	case SYS_execveat:
		mapped_files_collect(mapped, 0, UINT64_MAX);
		return;
	default:
		return;
	}
}

static void add_mapping(const struct file_call *call, uint64_t start, struct mapped_files *mapped)
{
	const uint64_t *arguments = call->arguments;
	const uint64_t end = start + page_ceiling(arguments[1]);

	mapped_files_remove(mapped, start, end);
	if (!(arguments[3] & MAP_ANONYMOUS)) {
		const size_t file =
			disk_files_find_open(mapped->files, call->thread, (int)arguments[4]);

		mapped_files_add(mapped, (struct file_mapping){ start, end, arguments[5], file });
	}
}

void file_call_exit(const struct file_call *call, uint64_t result, struct mapped_files *mapped)
{
	const uint64_t *arguments = call->arguments;

	switch (call->number) {
	case SYS_read:
	case SYS_readv:
		add_read(call, arguments[0], AT_POSITION, result, mapped->files);
		return;
	case SYS_pread64:
	case SYS_preadv:
	case SYS_preadv2:
		add_read(call, arguments[0], arguments[3], result, mapped->files);
		return;
	case SYS_sendfile:
		add_copy(call, arguments[1], arguments[2], result, mapped->files);
		return;
	case SYS_splice:
	case SYS_copy_file_range:
		add_copy(call, arguments[0], arguments[1], result, mapped->files);
		return;
	case SYS_io_uring_setup:
	case SYS_io_submit:
		file_use_add_blind_spot(mapped->files->use, BLIND_TO_ASYNCHRONOUS_READS,
					call->thread, NULL);
		return;
	case SYS_mmap:
		add_mapping(call, result, mapped);
		return;
	case SYS_munmap:
		mapped_files_remove(mapped, arguments[0],
				    arguments[0] + page_ceiling(arguments[1]));
		return;
	case SYS_mremap:
		mapped_files_move(mapped, arguments[0], page_ceiling(arguments[1]), result,
				  page_ceiling(arguments[2]));
		return;
	default:
		return;
	}
}
