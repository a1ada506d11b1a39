// More about ops and plugins. Part of c_api_experimental.h.
#ifndef TENSORFLOW_C_TF_REGISTRY_EXPERIMENTAL_H_
#define TENSORFLOW_C_TF_REGISTRY_EXPERIMENTAL_H_

#include "tensorflow/c/tf_registry.h"

#ifdef __cplusplus
extern "C" {
#endif

int TF_OpIsStateful(const char *op, TF_Status *status);
// Returns the attribute that gives the length of an input, or else is NOT_FOUND. The name lasts for ever.
const char *TF_GetNumberAttrForOpListInput(const char *op, int input, TF_Status *status);

// Is TF_LoadLibrary, and then calls whichever of TF_InitKernel and TF_InitGraph the library exports, once.
TF_Library *TF_LoadPluggableDeviceLibrary(const char *path, TF_Status *status);
void TF_DeletePluggableDeviceLibraryHandle(TF_Library *library);

#ifdef __cplusplus
}
#endif

#endif
