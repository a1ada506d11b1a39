// The ops and kernels that the process has, and plugins that add more. Part of c_api.h.
#ifndef TENSORFLOW_C_TF_REGISTRY_H_
#define TENSORFLOW_C_TF_REGISTRY_H_

#include <stddef.h>

#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_status.h"

#ifdef __cplusplus
extern "C" {
#endif

// Returns an OpList with the signature of every op, whether or not it has a kernel.
TF_Buffer *TF_GetAllOpList(void);
// These return a KernelList, which is empty for an unknown op.
TF_Buffer *TF_GetAllRegisteredKernels(TF_Status *status);
TF_Buffer *TF_GetRegisteredKernelsForOp(const char *op, TF_Status *status);

// An ApiDef for each op of an OpList. Put lays the text form of an ApiDefs over them, until the first Get.
typedef struct TF_ApiDefMap TF_ApiDefMap;
TF_ApiDefMap *TF_NewApiDefMap(TF_Buffer *op_list, TF_Status *status);
void TF_ApiDefMapPut(TF_ApiDefMap *map, const char *text, size_t length, TF_Status *status);
TF_Buffer *TF_ApiDefMapGet(TF_ApiDefMap *map, const char *op, size_t length, TF_Status *status);
void TF_DeleteApiDefMap(TF_ApiDefMap *map);

// A shared library whose constructors register ops and kernels. It stays loaded when its handle is deleted.
typedef struct TF_Library TF_Library;
TF_Library *TF_LoadLibrary(const char *path, TF_Status *status);
// Returns an OpList of the ops that the library has added, in memory that the handle owns.
TF_Buffer TF_GetOpList(TF_Library *library);
void TF_DeleteLibraryHandle(TF_Library *library);

// Loads a library that exports TF_InitPlugin, and adds its file systems.
void TF_RegisterFilesystemPlugin(const char *path, TF_Status *status);

// From now on, what print ops print goes to the listeners and not to the standard error.
void TF_RegisterLogListener(void (*listener)(const char *text));

#ifdef __cplusplus
}
#endif

#endif
