/* What the other wrappers need of the wrappers of exec. */
#pragma once

/* For syscall(SYS_execve) and syscall(SYS_execveat). The arguments are execveat's. */
int exec_by_system_call(int fd, const char *path, char *const *arguments, char *const *environment,
			int flags);
