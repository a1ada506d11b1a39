// Loading plugins/bundle.c as each kind of plugin.
#include "extension_support.h"

static const char *bundle(void) {
  static char path[4096];
  if (!*path) {
    CHECK(readlink("/proc/self/exe", path, sizeof path - 32) > 0);
    strcpy(strrchr(path, '/'), "/bundle.so");
  }
  return path;
}

static void *variable(const char *name) {
  void *address;
  OK(address = TF_GetSymbolFromLibrary(TF_LoadSharedLibrary(bundle(), status), name, status));
  return address;
}

TEST(plugin_entry_points_run_once) {
  for (int i = 0; i < 2; i++) {
    TF_Library *library;
    OK(library = TF_LoadPluggableDeviceLibrary(bundle(), status));
    TF_Buffer ops = TF_GetOpList(library);
    CHECK(buffer_has(&ops, "Seven"));
    TF_DeletePluggableDeviceLibraryHandle(library);
  }
  CHECK_INT(*(int *)variable("kernel_registrations"), 1);
  TF_Tensor *seven;
  OK(seven = result_of(OP_ON("Seven", NULL)));
  CHECK(*(float *)TF_TensorData(seven) == 7);
  FAILS(TF_NOT_FOUND, TF_LoadLibrary("", status));
  FAILS(TF_NOT_FOUND, TF_LoadLibrary("/dev/null", status));
  FAILS(TF_NOT_FOUND, TF_RegisterFilesystemPlugin("libm.so.6", status));
}

// Returns what a new session gives for the negation of 0.
static float negated_zero(void) {
  TF_Graph *graph = TF_NewGraph();
  TF_OperationDescription *node = TF_NewOperation(graph, "Placeholder", "x");
  TF_SetAttrType(node, "dtype", TF_FLOAT);
  TF_Output x = {TF_FinishOperation(node, status), 0};
  TF_AddInput(node = TF_NewOperation(graph, "Neg", "y"), x);
  TF_Output y = {TF_FinishOperation(node, status), 0};
  TF_Tensor *zero = float_scalar(0), *result = NULL;
  TF_SessionRun(TF_NewSession(graph, TF_NewSessionOptions(), status), NULL, &x, &zero, 1, &y, &result, 1, NULL, 0, NULL,
                status);
  return result ? *(float *)TF_TensorData(result) : -1;
}

TEST(plugin_pass_rewrites_or_fails_a_run) {
  OK(TF_LoadPluggableDeviceLibrary(bundle(), status));
  OK(CHECK(negated_zero() == 1));
  CHECK_TEXT(variable("preserved"), "xy");
  *(TF_Code *)variable("pass_outcome") = TF_ABORTED;
  FAILS(TF_ABORTED, negated_zero());
  CHECK_INT(*(int *)variable("passes_alive"), 0);
}

static void use_file_system(const char *scheme) {
  char folder[32], name[64];
  sprintf(folder, "%s://top", scheme);
  sprintf(name, "%s/sub/note", folder);
  OK(result_of(OP_ON("WriteFile", text_tensor(name, 0), text_tensor("old", 0))));
  TF_WritableFileHandle *file;
  TF_FileStatistics found;
  OK(TF_NewWritableFile(name, &file, status));
  OK(TF_AppendWritableFile(file, "newer", 5, status));
  OK(TF_SyncWritableFile(file, status));
  OK(TF_FileStat(name, &found, status));
  CHECK_INT(found.length, 3);
  OK(TF_CloseWritableFile(file, status));
  TF_Tensor *content;
  OK(content = result_of(OP_ON("ReadFile", text_tensor(name, 0))));
  CHECK(TF_StringGetSize(TF_TensorData(content)) == 5);
  CHECK(!memcmp(TF_StringGetDataPointer(TF_TensorData(content)), "newer", 5));
  FAILS(TF_FAILED_PRECONDITION, result_of(OP_ON("ReadFile", text_tensor(folder, 0))));
  TF_StringStream *names;
  const char *entry;
  OK(names = TF_GetChildren(folder, status));
  CHECK(TF_StringStreamNext(names, &entry) && !strcmp(entry, "sub") && !TF_StringStreamNext(names, &entry));
  int64_t files, folders;
  OK(TF_DeleteRecursively(folder, &files, &folders, status));
  FAILS(TF_NOT_FOUND, TF_FileStat("top", &found, status));
  CHECK_INT(*(int *)variable("open_files"), 0);
}

TEST(plugin_files_appear_whole_with_or_without_renaming) {
  OK(TF_RegisterFilesystemPlugin(bundle(), status));
  enter_scratch_folder();
  use_file_system("movable");
  use_file_system("fixed");
}

static void cycle_library(void) { OK(TF_DeleteLibraryHandle(TF_LoadLibrary(bundle(), status))); }

TEST(plugin_handles_leave_memory_flat) { CHECK_FLAT(cycle_library); }
