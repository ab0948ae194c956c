/* What differs between processors in the system calls that have a path. */
#include "probe/preload/arch.h"

enum {
	/* Of the kernel's id in glibc's struct pthread, where debuggers have long relied on it. */
	THREAD_ID_OFFSET = 0x2d0,
};

uint32_t arch_thread_id(long number)
{
	uint32_t id = 0;

	/* It may be about to mend a thread pointer that leads nowhere. */
	if (number != SYS_arch_prctl)
		__asm__("mov %%fs:%c1, %0" : "=r"(id) : "i"(THREAD_ID_OFFSET));
	return id;
}

int arch_path_argument(long number)
{
	switch (number) {
	case SYS_open:
	case SYS_creat:
	case SYS_stat:
	case SYS_lstat:
	case SYS_access:
	case SYS_execve:
	case SYS_chdir:
	case SYS_readlink:
	case SYS_statfs:
	case SYS_truncate:
	case SYS_mkdir:
	case SYS_rmdir:
	case SYS_unlink:
	case SYS_rename:
	case SYS_link:
	case SYS_chmod:
	case SYS_chown:
	case SYS_lchown:
	case SYS_mknod:
	case SYS_getxattr:
	case SYS_lgetxattr:
	case SYS_listxattr:
	case SYS_llistxattr:
		return 0;
	case SYS_openat:
	case SYS_openat2:
	case SYS_newfstatat:
	case SYS_statx:
	case SYS_faccessat:
	case SYS_faccessat2:
	case SYS_execveat:
	case SYS_readlinkat:
	case SYS_mkdirat:
	case SYS_unlinkat:
	case SYS_renameat:
	case SYS_renameat2:
	case SYS_linkat:
	case SYS_fchmodat:
	case SYS_fchownat:
	case SYS_mknodat:
		return 1;
	default:
		return -1;
	}
}

bool arch_reads_link(long number)
{
	return number == SYS_readlink || number == SYS_readlinkat;
}
