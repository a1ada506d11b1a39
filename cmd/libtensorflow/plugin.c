// Opens shared libraries, and calls the entry points of plugins.
#include <dlfcn.h>

#include "tenon.h"

static __thread tenon_ref loading;

tenon_ref tenon_loading(void) { return loading; }

void *TF_LoadSharedLibrary(const char *path, TF_Status *status) {
  // For these dlopen would give the program itself.
  if (!path || !*path) return tenon_fail(status, TF_NOT_FOUND, "the path of a library is empty"), NULL;
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library) return tenon_succeed(status), library;
  const char *reason = dlerror();
  const char *advice = strstr(reason, "undefined symbol: _Z") ? "; only libraries written to the C API can load" : "";
  return tenon_fail(status, TF_NOT_FOUND, "%s%s", reason, advice), NULL;
}

void *TF_GetSymbolFromLibrary(void *library, const char *name, TF_Status *status) {
  if (!library || !name) return tenon_fail(status, TF_INVALID_ARGUMENT, "a library or a symbol's name is NULL"), NULL;
  void *symbol = dlsym(library, name);
  if (symbol) return tenon_succeed(status), symbol;
  dlerror();  // The host must not find it.
  return tenon_fail(status, TF_NOT_FOUND, "the library has no symbol %s", name), NULL;
}

void *tenon_load_library(const char *path, tenon_ref ref, TF_Status *status) {
  tenon_ref outer = loading;  // A constructor may load another library.
  loading = ref;
  void *library = TF_LoadSharedLibrary(path, status);
  loading = outer;
  return library;
}

void tenon_init_kernels(void *function, tenon_ref ref) {
  tenon_ref outer = loading;
  loading = ref;
  ((void (*)(void))function)();
  loading = outer;
}

TF_Buffer TF_GetOpList(TF_Library *library) { return (TF_Buffer){library->ops->data, library->ops->length, NULL}; }

void TF_DeleteLibraryHandle(TF_Library *library) {
  if (library) TF_DeleteBuffer(library->ops);
  free(library);
}

void TF_DeletePluggableDeviceLibraryHandle(TF_Library *library) { TF_DeleteLibraryHandle(library); }

const char *tenon_init_pass(void *function, TP_Optimizer *pass, TF_Status *status) {
  TP_OptimizerConfigs configs = {.struct_size = TP_OPTIMIZER_CONFIGS_STRUCT_SIZE};
  *pass = (TP_Optimizer){.struct_size = TP_OPTIMIZER_STRUCT_SIZE};
  TP_OptimizerRegistrationParams params = {
      TP_OPTIMIZER_REGISTRATION_PARAMS_STRUCT_SIZE, NULL, GO_MAJOR, GO_MINOR, GO_PATCH, NULL, &configs, pass};
  ((void (*)(TP_OptimizerRegistrationParams *, TF_Status *))function)(&params, status);
  return params.device_type;
}

void tenon_run_pass(TP_Optimizer pass, const TF_Buffer *in, const TF_GrapplerItem *item, TF_Buffer *out,
                    TF_Status *status) {
  void *state = pass.create_func ? pass.create_func() : NULL;
  TF_Buffer made = {0};
  pass.optimize_func(state, in, item, &made, status);
  tenon_fill_buffer(out, made.data, made.data ? made.length : 0);  // The bytes may belong to the state.
  if (made.data_deallocator) made.data_deallocator((void *)made.data, made.length);
  if (pass.destroy_func) pass.destroy_func(state);
}

void tenon_init_file_systems(void *function, TF_FilesystemPluginInfo *info) {
  ((void (*)(TF_FilesystemPluginInfo *))function)(info);
}
