#include "tests/support/pictures.h"

#include "formats/native/writer.h"

#include <stdio.h>

enum {
	COMMAND_BYTES = 900,
	NAME_COUNT = 30000,
	FUNCTION_BYTES = 64,
	CHILD_SPACING_NS = 1000,
};

void record_hostile_names(void)
{
	setenv("NAME", HOSTILE_NAME, 1);
	/* A file's name cannot have the slash. */
	ok("program=./${NAME/\\//}; objcopy --redefine-sym \"named=$NAME\" $TARGETS/regions "
	   "\"$program\"; onset record sh -c '\"$1\" named \"$NAME\"; onset mark \"$NAME\"' sh "
	   "\"$program\"");
}

void expect_plain_text(const char *file)
{
	expect_text(ok("python3 -c 'import sys, unicodedata as u; "
		       "text = open(sys.argv[1], encoding=\"utf-8\", newline=\"\").read(); "
		       "print(ascii({c for c in text if u.category(c) == \"Cc\"}))' %s",
		       file),
		    "{'\\n'}");
}

/* The page has to spell each "<" with six bytes. */
static text_id add_long_text(struct trace_set *set, const char *word, uint32_t number)
{
	char text[COMMAND_BYTES];

	memset(text, '<', sizeof(text));
	text[snprintf(text, sizeof(text), "%s %u", word, number)] = ' ';
	text[sizeof(text) - 1] = '\0';
	return trace_add_text(set, text, sizeof(text));
}

static void add_child(struct trace_set *set, uint32_t number, uint32_t module)
{
	const bool fails = number == 777;
	const uint64_t start_ns = (uint64_t)number * CHILD_SPACING_NS;
	const uint32_t function = trace_add_function(
		set, &(struct trace_function){
			     module, add_long_text(set, "function", number % NAME_COUNT),
			     (uint64_t)(number % NAME_COUNT) * FUNCTION_BYTES, FUNCTION_BYTES });
	struct trace_image image = {
		.key = number + 1,
		.pid = number + 1,
		.ppid = 1,
		.end = END_EXIT,
		.status = fails,
		.exe = set->modules[module].path,
		.arguments = add_long_text(set, "child", number % NAME_COUNT),
		.start_ns = start_ns,
		.end_ns = start_ns + (fails ? 10 : CHILD_SPACING_NS),
		.calls = calls_pack(&(struct trace_call){ function, MAIN_THREAD, start_ns + 5 }, 1),
	};

	trace_add_image(set, &image);
}

void write_crowd(const char *path, uint32_t count)
{
	struct trace_image shell = { .key = 1,
				     .pid = 1,
				     .end = END_EXIT,
				     .end_ns = (count + UINT64_C(1)) * CHILD_SPACING_NS };
	struct output_file file;
	struct trace_set set;
	struct error error;
	uint32_t module;

	trace_set_init(&set);
	shell.arguments = trace_add_text(&set, "sh", sizeof("sh"));
	arrput(set.runs,
	       ((struct trace_run){ shell.arguments, .weight = 1, .flags = TRACE_CALLS }));
	module = trace_add_module(
		&set,
		&(struct trace_module){ .path = trace_add_text(&set, "/child", strlen("/child")) });
	trace_add_image(&set, &shell);
	for (uint32_t number = 1; number <= count; number++)
		add_child(&set, number, module);
	cr_assert_eq(output_open(&file, path, OUTPUT_REPLACE, &error)
			     ?: output_close(&file, native_write_set(&file, &set, &error), &error),
		     0, "%s", error.message);
	trace_set_free(&set);
}
