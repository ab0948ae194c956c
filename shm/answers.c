#include "shm/answers.h"

#include "shm/os/mix.h"

#include <string.h>

enum {
	PLACES_PER_KEY = 8,
};

/* `size` is a multiple of eight. */
static uint64_t hash_words(uint64_t hash, const void *words, size_t size)
{
	for (size_t offset = 0; offset < size; offset += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, (const char *)words + offset, sizeof(word));
		hash = mix(hash, word);
	}
	return hash;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
	do
		hash = mix(hash, (uint8_t)*text);
	while (*text++);
	return hash;
}

uint64_t answer_stamp(const struct stat *file)
{
	const uint64_t facts[] = {
		file->st_dev,
		file->st_ino,
		(uint64_t)file->st_size,
		(uint64_t)file->st_mtim.tv_sec,
		(uint64_t)file->st_mtim.tv_nsec,
		(uint64_t)file->st_ctim.tv_sec,
		(uint64_t)file->st_ctim.tv_nsec,
	};

	return hash_words(sizeof(facts), facts, sizeof(facts));
}

struct answer_key answer_key_of(const struct stat *file, const char *path, uint64_t mapped_inode,
				const struct module_request *request)
{
	const uint64_t roles = (uint64_t)request->has_own_calls << 48 |
			       (uint64_t)request->is_loader << 32 | request->is_libc;

	return (struct answer_key){ answer_stamp(file), mapped_inode,
				    hash_text(hash_text(mix(2, roles), path), request->name) };
}

static uint64_t check_of(const struct answer_table *table, const struct answer *answer)
{
	return hash_words(table->secret, answer, offsetof(struct answer, check));
}

/* Reads the first of the key's places that has that key or is empty, or else the last of them. */
static uint64_t read_place(const struct answer_table *table, const struct answer_key *key,
			   struct answer *answer)
{
	const uint32_t first = (uint32_t)hash_words(1, key, sizeof(*key));
	uint64_t place = 0;

	for (uint32_t step = 0; step < PLACES_PER_KEY; step++) {
		place = pool_answer_offset(table->config,
					   (first + step) % table->config->answer_count);
		if (SYS(SYS_pread64, table->pool_fd, answer, sizeof(*answer), place) !=
		    sizeof(*answer))
			*answer = (struct answer){ 0 };
		if (!answer->check || !memcmp(&answer->key, key, sizeof(*key)))
			break;
	}
	return place;
}

void answer_publish(const struct answer_table *table, struct answer *answer)
{
	struct answer replaced = { 0 };

	answer->check = check_of(table, answer);
	if (table->config->answer_count)
		SYS(SYS_pwrite64, table->pool_fd, answer, sizeof(*answer),
		    read_place(table, &answer->key, &replaced));
}

bool answer_find(const struct answer_table *table, const struct answer_key *key,
		 struct answer *answer)
{
	*answer = (struct answer){ 0 };
	if (!table->config->answer_count)
		return false;
	read_place(table, key, answer);
	return !memcmp(&answer->key, key, sizeof(*key)) && answer->check == check_of(table, answer);
}
