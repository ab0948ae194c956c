#include "probe/preload/node_binding.h"

#include "probe/core/recorder_state.h"
#include "probe/core/symbols.h"
#include "probe/preload/imports.h"

#include <stdatomic.h>

/* As in node_api.h, whose interface is stable. Each function returns 0 for success. */
typedef struct napi_env *napi_env;
typedef struct napi_value *napi_value;
typedef struct napi_ref *napi_ref;
typedef struct napi_call *napi_call;
typedef napi_value napi_callback(napi_env env, napi_call call);

struct napi_module {
	int version;
	unsigned flags;
	const char *file;
	napi_value (*start)(napi_env env, napi_value exports);
	const char *name;
	void *reserved[5];
};

/* clang-format off */
#define NODE_API(F) \
	F(void, napi_module_register, (struct napi_module *)) \
	F(int, napi_create_function, (napi_env, const char *, size_t, napi_callback *, void *, napi_value *)) \
	F(int, napi_set_named_property, (napi_env, napi_value, const char *, napi_value)) \
	F(int, napi_get_named_property, (napi_env, napi_value, const char *, napi_value *)) \
	F(int, napi_get_cb_info, (napi_env, napi_call, size_t *, napi_value *, napi_value *, void *)) \
	F(int, napi_create_reference, (napi_env, napi_value, uint32_t, napi_ref *)) \
	F(int, napi_get_reference_value, (napi_env, napi_ref, napi_value *)) \
	F(int, napi_call_function, (napi_env, napi_value, napi_value, size_t, napi_value *, napi_value *)) \
	F(int, napi_is_exception_pending, (napi_env, bool *)) \
	F(int, napi_get_and_clear_last_exception, (napi_env, napi_value *)) \
	F(int, napi_create_int64, (napi_env, int64_t, napi_value *)) \
	F(int, napi_get_value_int64, (napi_env, napi_value, int64_t *)) \
	F(int, napi_get_value_string_utf8, (napi_env, napi_value, char *, size_t, size_t *))
/* clang-format on */

static struct {
	NODE_API(API_MEMBER)
} api;

/* V8's own methods, for which a napi_value is a v8::Local. */
static struct {
	void *(*current_isolate)(void);
	void *(*current_context)(void *isolate);
	napi_value (*call)(napi_value function, void *context, napi_value receiver, int count,
			   napi_value *arguments);
} v8;

enum {
	MAX_NAME_SIZE = 1024
};

/* 0 for what is no number. */
static uint64_t number_of(napi_env env, napi_value value)
{
	int64_t number = 0;

	api.napi_get_value_int64(env, value, &number);
	return (uint64_t)number;
}

static napi_value value_of(napi_env env, uint64_t number)
{
	napi_value value = NULL;

	api.napi_create_int64(env, (int64_t)number, &value);
	return value;
}

static void take_arguments(napi_env env, napi_call call, napi_value *arguments, size_t count)
{
	api.napi_get_cb_info(env, call, &count, arguments, NULL, NULL);
}

static napi_value now(napi_env env, napi_call call)
{
	(void)call;
	return value_of(env, recorder_is_ready() ? recorder_now() : 0);
}

static napi_value begin(napi_env env, napi_call call)
{
	napi_value arguments[2] = { NULL };
	char name[MAX_NAME_SIZE] = "";

	take_arguments(env, call, arguments, 2);
	api.napi_get_value_string_utf8(env, arguments[0], name, sizeof(name), NULL);
	return value_of(env, import_begin(name, number_of(env, arguments[1])));
}

static napi_value end(napi_env env, napi_call call)
{
	napi_value token = NULL;

	take_arguments(env, call, &token, 1);
	import_end((uint32_t)number_of(env, token), false);
	return NULL;
}

static napi_value note_joined(napi_env env, napi_call call)
{
	(void)env, (void)call;
	recorder_note(NOTE_ES_MODULES_JOINED, 1);
	return NULL;
}

/* Both are sequentially consistent. A worker loads the script before it says that it is up. */
static _Atomic uint32_t threads_with_script, workers_up;

static napi_value count_worker(napi_env env, napi_call call)
{
	static _Atomic bool has_noted;
	const uint32_t threads = ++workers_up + 1;

	(void)env, (void)call;
	if (threads > threads_with_script && !atomic_exchange(&has_noted, true))
		recorder_note(NOTE_NODE_MODULES_UNSEEN, 1);
	return NULL;
}

/* NULL if there is no such hook, or it throws. That is a lost event, and no error of the program's.
 */
static napi_value call_hook(napi_env env, napi_value hooks, const char *name, napi_value receiver,
			    size_t count, napi_value *arguments)
{
	napi_value hook, result;
	bool has_thrown = false;

	if (!api.napi_get_named_property(env, hooks, name, &hook) &&
	    !api.napi_call_function(env, receiver, hook, count, arguments, &result))
		return result;
	api.napi_is_exception_pending(env, &has_thrown);
	api.napi_get_and_clear_last_exception(env, &result);
	if (has_thrown && recorder_own_ring())
		ring_count_dropped(recorder_own_ring());
	return NULL;
}

static napi_value call_wrapped(napi_env env, napi_call call, size_t count, napi_ref reference)
{
	napi_value arguments[count + 2], receiver, hooks, original, result;
	uint32_t token;

	if (api.napi_get_cb_info(env, call, &count, arguments, &receiver, NULL) ||
	    api.napi_get_reference_value(env, reference, &hooks) ||
	    api.napi_get_named_property(env, hooks, "original", &original))
		return NULL;
	token = (uint32_t)number_of(env,
				    call_hook(env, hooks, "before", receiver, count, arguments));
	if (count > 1)
		arguments[1] = call_hook(env, hooks, "amendSecond", receiver, count, arguments)
				       ?: arguments[1];
	/* napi_call_function would throw an error anew, and Node would then quote another line. */
	result = v8.call(original, v8.current_context(v8.current_isolate()), receiver, (int)count,
			 arguments);
	if (token)
		import_end(token, !result);
	if (result)
		call_hook(env, hooks, "after", receiver, 1, &result);
	return result;
}

static napi_value wrapper(napi_env env, napi_call call)
{
	napi_ref reference = NULL;
	size_t count = 0;

	api.napi_get_cb_info(env, call, &count, NULL, NULL, &reference);
	return call_wrapped(env, call, count, reference);
}

/* A wrapper in JavaScript would show in the program's stack traces. One in C does not. */
static napi_value wrap(napi_env env, napi_call call)
{
	napi_value hooks = NULL, function = NULL;
	napi_ref reference;

	take_arguments(env, call, &hooks, 1);
	if (!api.napi_create_reference(env, hooks, 1, &reference))
		api.napi_create_function(env, NULL, 0, wrapper, reference, &function);
	return function;
}

static void add_function(napi_env env, napi_value exports, const char *name, napi_callback *code)
{
	napi_value function;

	if (!api.napi_create_function(env, NULL, 0, code, NULL, &function))
		api.napi_set_named_property(env, exports, name, function);
}

static napi_value start_binding(napi_env env, napi_value exports)
{
	threads_with_script++;
	add_function(env, exports, "now", now);
	add_function(env, exports, "begin", begin);
	add_function(env, exports, "end", end);
	add_function(env, exports, "noteJoined", note_joined);
	add_function(env, exports, "countWorker", count_worker);
	add_function(env, exports, "wrap", wrap);
	return exports;
}

bool node_binding_register(void)
{
	static struct napi_module module = {
		.version = 1, .file = "onset", .start = start_binding, .name = "onset"
	};

	v8.current_isolate = symbol_find_first("_ZN2v87Isolate10GetCurrentEv");
	v8.current_context = symbol_find_first("_ZN2v87Isolate17GetCurrentContextEv");
	v8.call = symbol_find_first(
		"_ZN2v88Function4CallENS_5LocalINS_7ContextEEENS1_INS_5ValueEEEiPS5_");
	if (!(NODE_API(API_FIND) v8.current_isolate && v8.current_context && v8.call))
		return false;
	api.napi_module_register(&module);
	return true;
}
