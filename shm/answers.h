/*
 * The collector's replies about modules, published so that only a module's first user need ask.
 *
 * They lie in a table at the end of the pool. A probe reads its entry without mapping it, so no
 * stray write can reach one, and the check rejects an entry that is half written or is about
 * another module. An entry only ever saves a question: a probe that finds none asks.
 */
#pragma once

#include "shm/channel.h"
#include "shm/pool.h"

#include <sys/stat.h>

/* Equal for two users of a module only if the collector would give them the same reply. */
struct answer_key {
	uint64_t file; /* answer_stamp of the module */
	uint64_t mapped_inode;
	uint64_t names; /* of its real path, and of what else a request says of it */
};

struct answer {
	struct answer_key key;
	struct reply reply;
	/* If the reply carries an armed copy: its answer_stamp, and where the collector has it. */
	uint64_t copy;
	uint32_t cache_fd;
	char copy_name[68]; /* or empty */
	uint64_t check;
};

_Static_assert(sizeof(struct answer) <= POOL_ANSWER_SIZE, "an answer fits its place");

/* A hash of what changes whenever the file's content does, as in struct file_identity. */
uint64_t answer_stamp(const struct stat *file);

struct answer_key answer_key_of(const struct stat *file, const char *path, uint64_t mapped_inode,
				const struct module_request *request);

struct answer_table {
	int pool_fd;
	const struct pool_config *config;
	uint64_t secret;
};

/* Sets the check. In a crowded table, another answer makes way. */
void answer_publish(const struct answer_table *table, struct answer *answer);
bool answer_find(const struct answer_table *table, const struct answer_key *key,
		 struct answer *answer);
