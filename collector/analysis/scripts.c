#include "collector/analysis/scripts.h"

#include "shm/os/base_name.h"

enum {
	MAX_IMAGES = 64, /* bounds the search */
};

struct interpreter {
	const char *name;	   /* which a version may follow */
	const char *code_letters;  /* with these options the program is an argument, or the input */
	const char *value_letters; /* these take the next argument */
};

static const struct interpreter *find_interpreter(const char *exe)
{
	static const struct interpreter all[] = {
		{ "sh", "cs", "o" },   { "dash", "cs", "o" }, { "bash", "cs", "oO" },
		{ "zsh", "cs", "o" },  { "ksh", "cs", "o" },  { "python", "c", "WX" },
		{ "perl", "eE", "I" }, { "ruby", "e", "Ir" }, { "node", "ep", "r" },
	};

	for (size_t index = 0; exe && index < COUNT_OF(all); index++) {
		const char *name = base_name(exe);
		const size_t length = strlen(all[index].name);

		if (!strncmp(name, all[index].name, length) &&
		    !name[length + strspn(name + length, "0123456789.")])
			return &all[index];
	}
	return NULL;
}

/* A long option may take the next argument, so after one it names nothing. */
static const char *script_of(const struct trace_set *set, const struct trace_image *image)
{
	const struct interpreter *interpreter = find_interpreter(trace_text(set, image->exe));
	const char *word = trace_next_argument(set, image->arguments, NULL);
	bool is_value = false;

	while (interpreter && word && (word = trace_next_argument(set, image->arguments, word))) {
		if (is_value || !strcmp(word, "--"))
			is_value = false;
		else if (*word != '-')
			return *base_name(word) ? base_name(word) : NULL;
		else if (word[1] == '-' ? !strchr(word, '=')
					: !word[1] || strpbrk(word, interpreter->code_letters))
			return NULL;
		else
			is_value = word[1] != '-' &&
				   strchr(interpreter->value_letters, word[strlen(word) - 1]);
	}
	return NULL;
}

const char *script_behind(const struct trace_set *set, const struct run_process *process,
			  const struct trace_image *image)
{
	const char *name = trace_next_argument(set, image->arguments, NULL);
	size_t left = MAX_IMAGES;

	if (!name || strcmp(base_name(name), "sleep") != 0)
		return script_of(set, image);
	for (uint64_t until_ns = image->start_ns; process && left; process = process->parent) {
		for (size_t index = arrlenu(process->images); index-- && left; left--) {
			const struct trace_image *earlier = process->images[index];
			const char *script =
				earlier->start_ns <= until_ns ? script_of(set, earlier) : NULL;

			if (script)
				return script;
		}
		until_ns = process->start_ns;
	}
	return NULL;
}
