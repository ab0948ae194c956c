/* The flame graphs, cut to their widest frames. */
#include "collector/analysis/run_path.h"
#include "collector/page/parts.h"
#include "collector/report/text.h"

/* A caller is at least as wide as its callee and earlier, so it is never cut before it. */
static int widest_first(const void *left, const void *right)
{
	const struct flame_node *const *a = left, *const *b = right;

	return COMPARE((*b)->ns, (*a)->ns) ?: COMPARE(*a, *b);
}

static const char *kind_name(uint32_t kind)
{
	if (kind >= FLAME_STATE)
		return step_kind_name(kind - FLAME_STATE);
	return kind == FLAME_PROGRAM ? "program" : "function";
}

static void put_flame(struct page_writer *writer, const char *key, const struct flame *flame)
{
	const size_t count = flame->runs ? hmlenu(flame->nodes) : 0;
	size_t *rows = memory_zeroed(count + 1, sizeof(*rows)); /* by 1 + a node's index */
	const struct flame_node **widest = NULL;
	yajl_gen json = writer->json;

	for (size_t index = 0; index < count; index++)
		arrput(widest, &flame->nodes[index]);
	array_sort(widest, widest_first);
	page_begin_list(writer, key, count);
	for (size_t row = 0; row < arrlenu(widest) && row < page_limit(writer, LIMIT_FRAMES);
	     row++) {
		const struct flame_key *node = &widest[row]->key;

		rows[widest[row] - flame->nodes + 1] = row;
		json_begin_array(json, NULL);
		json_optional_number(json, NULL, node->parent, rows[node->parent]);
		json_number(json, NULL, widest[row]->ns / flame->runs);
		page_put_text(writer, NULL, kind_name(node->kind));
		page_take_text(writer, NULL, node->name ? text_demangle(node->name) : NULL);
		page_put_text(writer, NULL, node->path);
		json_end_array(json);
	}
	page_end_list(writer);
	arrfree(widest);
	free(rows);
}

void page_put_flames(struct page_writer *writer, const struct study *study)
{
	json_begin_object(writer->json, "flames");
	put_flame(writer, "path", &study->flames.path);
	put_flame(writer, "cpu", &study->flames.cpu);
	json_end_object(writer->json);
}
