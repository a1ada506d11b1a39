// What the tests of files, kernels and plugins share.
#ifndef EXTENSION_SUPPORT_H_
#define EXTENSION_SUPPORT_H_

#include <unistd.h>

#include "harness.h"
#include "tensorflow/c/c_api_experimental.h"
#include "tensorflow/c/eager/c_api_experimental.h"
#include "tensorflow/c/env.h"

static char scratch_folder[4096];

static inline void remove_scratch_folder(void) {
  int64_t files, folders;
  TF_DeleteRecursively(scratch_folder, &files, &folders, status);
}

// Moves to a new folder, which goes when the test has passed.
static inline void enter_scratch_folder(void) {
  char *name = TF_GetTempFileName("");
  snprintf(scratch_folder, sizeof scratch_folder, "%s.folder", name);
  free(name);
  OK(TF_CreateDir(scratch_folder, status));
  CHECK(!chdir(scratch_folder) && !atexit(remove_scratch_folder));
}

// Returns an op, in the test's one context, with inputs that end at NULL. It deletes the tensors.
static inline TFE_Op *op_on(const char *name, TF_Tensor **inputs) {
  static TFE_Context *context;
  if (!context) OK(context = TFE_NewContext(TFE_NewContextOptions(), status));
  TFE_Op *op;
  OK(op = TFE_NewOp(context, name, status));
  for (TFE_TensorHandle *input; *inputs; inputs++) {
    OK(input = TFE_NewTensorHandle(*inputs, status));
    OK(TFE_OpAddInput(op, input, status));
    TFE_DeleteTensorHandle(input);
    TF_DeleteTensor(*inputs);
  }
  return op;
}
#define OP_ON(name, ...) op_on(name, (TF_Tensor *[]){__VA_ARGS__, NULL})

// Runs and deletes an op, and returns its result, if it has one.
static inline TF_Tensor *result_of(TFE_Op *op) {
  TFE_TensorHandle *handle = NULL;
  TFE_Execute(op, &handle, &(int){1}, status);
  TFE_DeleteOp(op);
  TF_Tensor *result = handle ? TFE_TensorHandleResolve(handle, status) : NULL;
  TFE_DeleteTensorHandle(handle);
  return result;
}

// Returns a string of rank 0, or a vector of that one string.
static inline TF_Tensor *text_tensor(const char *text, int rank) {
  TF_Tensor *tensor = TF_AllocateTensor(TF_STRING, (int64_t[]){1}, rank, sizeof(TF_TString));
  TF_StringInit(TF_TensorData(tensor));
  TF_StringCopy(TF_TensorData(tensor), text, strlen(text));
  return tensor;
}

static inline bool buffer_has(const TF_Buffer *buffer, const char *text) {
  return memmem(buffer->data, buffer->length, text, strlen(text));
}

#endif
