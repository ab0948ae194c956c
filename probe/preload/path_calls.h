/* The system calls that have a path. */
#pragma once

#include <stdbool.h>
#include <sys/syscall.h>

/* Which argument is the call's first path: 0, 1 after a folder's descriptor, or -1 for none. */
static inline int path_argument_of(long number)
{
	switch (number) {
#ifdef SYS_open /* newer processors have none of these */
	case SYS_open:
	case SYS_creat:
	case SYS_stat:
	case SYS_lstat:
	case SYS_access:
	case SYS_readlink:
	case SYS_mkdir:
	case SYS_rmdir:
	case SYS_unlink:
	case SYS_rename:
	case SYS_link:
	case SYS_chmod:
	case SYS_chown:
	case SYS_lchown:
	case SYS_mknod:
#endif
	case SYS_execve:
	case SYS_chdir:
	case SYS_statfs:
	case SYS_truncate:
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

static inline bool call_reads_link(long number)
{
#ifdef SYS_readlink
	if (number == SYS_readlink)
		return true;
#endif
	return number == SYS_readlinkat;
}
