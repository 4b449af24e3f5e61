/* Makes forge_runner a Node.js addon with one function, run(...words).
 * Node-API's functions are weak, so that Python can load the same file. */
#include <stdlib.h>

#include "runner.h"

#define MAX_WORDS 1024
#define NODE_API __attribute__((weak)) int

typedef void *Env, *Value;

NODE_API napi_get_cb_info(Env, void*, size_t*, Value*, Value*, void**);
NODE_API napi_get_value_string_utf8(Env, Value, char*, size_t, size_t*);
NODE_API napi_create_int32(Env, int32_t, Value*);
NODE_API napi_create_function(Env, const char*, size_t, Value (*)(Env, void*), void*, Value*);
NODE_API napi_set_named_property(Env, Value, const char*, Value);

static Value run(Env env, void* call) {
  static Value values[MAX_WORDS];
  static char* words[MAX_WORDS];
  size_t count = MAX_WORDS, length;
  if (napi_get_cb_info(env, call, &count, values, NULL, NULL) || count > MAX_WORDS) abort();
  for (size_t at = 0; at < count; at++) {
    if (napi_get_value_string_utf8(env, values[at], NULL, 0, &length)) abort();
    if (!(words[at] = malloc(length + 1))) abort();
    napi_get_value_string_utf8(env, values[at], words[at], length + 1, &length);
  }
  Value status;
  napi_create_int32(env, forge_main((int)count, words), &status);
  return status;
}

Value napi_register_module_v1(Env env, Value exports) {
  Value function;
  napi_create_function(env, "run", 3, run, NULL, &function);
  napi_set_named_property(env, exports, "run", function);
  return exports;
}
