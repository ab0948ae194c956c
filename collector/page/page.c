#include "collector/page/page.h"

#include "collector/page/assets.h"
#include "collector/page/parts.h"

#include <errno.h>
#include <sha2.h>

/* Each time that the page comes out too large, every limit shrinks by this factor. */
#define DETAIL_STEP 0.7

struct contents {
	struct study studies[SIDE_COUNT];
	int count;
	struct difference difference; /* of two */
};

static void put_string(uint8_t **page, const char *text)
{
	bytes_put(page, text, strlen(text));
}

static void put_base64(uint8_t **page, const uint8_t *bytes, size_t size)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

	for (size_t first = 0; first < size; first += 3) {
		uint32_t group = 0;

		for (size_t index = first; index < first + 3; index++)
			group = group << 8 | (index < size ? bytes[index] : 0);
		for (size_t digit = 0; digit < 4; digit++)
			arrput(*page, first + digit <= size ? digits[group >> (18 - 6 * digit) & 63]
							    : '=');
	}
}

static void put_allowance(uint8_t **page, const char *directive, const char *source)
{
	uint8_t digest[SHA256_DIGEST_LENGTH];
	SHA2_CTX hash;

	SHA256Init(&hash);
	SHA256Update(&hash, (const uint8_t *)source, strlen(source));
	SHA256Final(digest, &hash);
	put_string(page, directive);
	put_string(page, " 'sha256-");
	put_base64(page, digest, sizeof(digest));
	put_string(page, "'; ");
}

/* A content security policy: whatever a name holds, only this script runs, and nothing loads. */
static void put_policy(uint8_t **page)
{
	put_string(page, "default-src 'none'; ");
	put_allowance(page, "script-src", page_script);
	put_allowance(page, "style-src", page_style);
	put_string(page, "img-src data:; base-uri 'none'; form-action 'none'");
}

/* Without a "<", no name can end the script element. JSON has that character only in strings. */
static ssize_t put_json(void *page, const char *bytes, size_t size)
{
	for (size_t index = 0; index < size; index++) {
		if (bytes[index] == '<')
			put_string(page, "\\u003c");
		else
			arrput(*(uint8_t **)page, (uint8_t)bytes[index]);
	}
	return (ssize_t)size;
}

static void put_study(struct page_writer *writer, const struct study *study)
{
	json_begin_object(writer->json, NULL);
	page_put_totals(writer, study);
	page_put_answer(writer, study);
	page_put_timelines(writer, study);
	page_put_flames(writer, study);
	page_put_maps(writer, study);
	page_put_listings(writer, study);
	page_put_faults(writer, study);
	json_end_object(writer->json);
}

static int put_data(uint8_t **page, const struct contents *contents, double detail)
{
	FILE *output = fopencookie(page, "w", (cookie_io_functions_t){ .write = put_json });
	struct page_writer writer;
	int result;

	if (!output)
		return -ENOMEM;
	page_writer_open(&writer, output, detail);
	json_string(writer.json, "version", ONSET_VERSION);
	json_begin_array(writer.json, "sides");
	for (int side = 0; side < contents->count; side++)
		put_study(&writer, &contents->studies[side]);
	json_end_array(writer.json);
	if (contents->count == SIDE_COUNT)
		page_put_changes(&writer, contents->studies, &contents->difference);
	else
		json_null(writer.json, "changes");
	result = page_writer_close(&writer, output);
	fclose(output);
	return result;
}

static bool take_slot(const char **text, const char *slot)
{
	if (strncmp(*text, slot, strlen(slot)) != 0)
		return false;
	*text += strlen(slot);
	return true;
}

static int fill_template(uint8_t **page, const struct contents *contents, double detail)
{
	int result = 0;

	array_clear(*page);
	for (const char *text = page_template; *text && !result;) {
		if (take_slot(&text, "{{policy}}"))
			put_policy(page);
		else if (take_slot(&text, "{{style}}"))
			put_string(page, page_style);
		else if (take_slot(&text, "{{script}}"))
			put_string(page, page_script);
		else if (take_slot(&text, "{{data}}"))
			result = put_data(page, contents, detail);
		else
			bytes_put(page, text++, 1);
	}
	return result;
}

int page_render(const struct trace_set *sets, char *const *paths, int count, uint8_t **page,
		struct error *error)
{
	struct contents contents = { .count = count };
	double detail = 1;
	int result;

	for (int side = 0; side < count; side++)
		contents.studies[side] = study_make(&sets[side], paths[side]);
	if (count == SIDE_COUNT)
		contents.difference = difference_find(sets, NULL);
	/* The page must fit at last, since `detail` limits every list that grows with the trace. */
	while (!(result = fill_template(page, &contents, detail)) && arrlen(*page) > PAGE_MAX_BYTES)
		detail *= DETAIL_STEP;
	difference_free(&contents.difference);
	for (int side = 0; side < count; side++)
		study_free(&contents.studies[side]);
	return result ? error_from_file(error, -result, paths[0], "make its report") : 0;
}
