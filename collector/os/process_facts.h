/* What the kernel can tell about another process, with a fallback for each recent interface. */
#pragma once

#include "shm/mappings.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Reads the start of a file as a string. */
bool read_small_file(const char *path, char *text, size_t size);

/* These return a pidfd or a negative errno, which is -ESRCH for a process that has been reaped. */
int pidfd_of_pid(int pid);
int pidfd_of_peer(int socket);

bool pidfd_has_ended(int pidfd);
/* Before Linux 6.9 all pidfds look alike, and this says true. */
bool pidfds_may_match(int first, int second);
int pidfd_signal(int pidfd, int signal);

/* The wait status of a process that has ended, whether it is a zombie or has been reaped. */
bool process_exit_status(int pid, int pidfd, int *status);
/* 0 if unknown. */
int process_parent(int pid);
/* 0 if unknown. */
int process_of_thread(int thread);

/* From /proc/PID/stat. The children are those that it has waited for. */
struct process_stat {
	int pid, parent;
	char name[16];
	char state;
	bool is_exiting;
	bool is_fork;		  /* it has not exec'd since it was made */
	uint64_t environment_end; /* 0 during an exec, and without the right to inspect it */
	int exit_signal;
	uint64_t threads;
	uint64_t start_ticks;
	uint64_t minor_faults, major_faults;
	uint64_t children_minor_faults, children_major_faults;
	uint64_t children_user_ticks, children_system_ticks;
};

bool process_stat_read(int pid, struct process_stat *stat);
/* The number after `label` in a file such as "status" or "io". */
bool process_read_number(int pid, const char *file, const char *label, uint64_t *number);
/* The first entry of its initial environment that starts with `prefix`, or NULL. Free it. */
char *process_environment_entry(int pid, const char *prefix);

/* Its executable's path, or NULL. Free it. */
char *process_exe(int pid);
/* These return arrays. Each argument ends with a NUL, and there are none during an exec or exit. */
char *process_arguments(int pid);
int *process_children(int pid);
int *process_list_all(void);
/* The numbers in a folder of the process, such as "task" or "fd", as an array. */
int *process_list_numbers(int pid, const char *folder);

/* A look at a process that is waiting for its modules. One serves all of its requests. */
struct process_view {
	int pid;
	bool is_open;
	bool is_traced;
	struct mappings maps; /* not open if the process hides them */
};

/* Does nothing if it is open already. */
void process_view_open(struct process_view *view);
void process_view_close(struct process_view *view);
/* The inode of the file that is mapped at `address`. */
bool process_view_inode(struct process_view *view, uint64_t address, uint64_t *inode);
/* Whether a mapping of the file shows that inode. On overlayfs it need not be the one of fstat. */
bool file_maps_as_inode(int fd, uint64_t inode);
