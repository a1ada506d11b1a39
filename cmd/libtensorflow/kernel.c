// Calls of shape functions and kernels, and the parts of their contexts that are plain fields.
#include "_cgo_export.h"

void tenon_infer_shapes(tenon_shape_function infer, TF_ShapeInferenceContext *context, TF_Status *status) {
  infer(context, status);
}

TF_DimensionHandle *TF_NewDimensionHandle(void) {
  TF_DimensionHandle *handle = tenon_allocate(1, sizeof *handle);
  handle->size = -1;
  return handle;
}

int64_t TF_DimensionHandleValue(TF_DimensionHandle *handle) { return handle->size; }
int TF_DimensionHandleValueKnown(TF_DimensionHandle *handle) { return handle->size >= 0; }
void TF_DeleteDimensionHandle(TF_DimensionHandle *handle) { free(handle); }

TF_KernelBuilder *TF_NewKernelBuilder(const char *op, const char *device_type,
                                      void *(*create)(TF_OpKernelConstruction *),
                                      void (*compute)(void *, TF_OpKernelContext *), void (*destroy)(void *)) {
  return tenon_new_kernel_builder(op, device_type, (tenon_kernel_code){create, compute, NULL, destroy});
}

TF_KernelBuilder *TF_NewAsyncKernelBuilder(
    const char *op, const char *device_type, void *(*create)(TF_OpKernelConstruction *),
    void (*compute)(void *, TF_OpKernelContext *, TF_AsyncOpKernelDoneCallback *), void (*destroy)(void *)) {
  return tenon_new_kernel_builder(op, device_type, (tenon_kernel_code){create, NULL, compute, destroy});
}

uintptr_t tenon_create_kernel(tenon_kernel_code code, TF_OpKernelConstruction *node) {
  return code.create ? (uintptr_t)code.create(node) : 0;
}

void tenon_compute(tenon_kernel_code code, uintptr_t state, TF_OpKernelContext *context,
                   TF_AsyncOpKernelDoneCallback *done) {
  if (done) return code.compute_async((void *)state, context, done);
  code.compute((void *)state, context);
}

void tenon_destroy_kernel(tenon_kernel_code code, uintptr_t state) {
  if (code.destroy) code.destroy((void *)state);
}

TF_StringView TF_OpKernelConstruction_GetName(TF_OpKernelConstruction *node) { return node->name; }
TF_StringView TF_GetOpKernelName(TF_OpKernelContext *context) { return context->name; }
int TF_NumInputs(TF_OpKernelContext *context) { return context->inputs; }
int TF_NumOutputs(TF_OpKernelContext *context) { return context->outputs; }
