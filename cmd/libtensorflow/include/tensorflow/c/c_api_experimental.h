// The parts of the C API that TensorFlow doesn't promise to keep.
#ifndef TENSORFLOW_C_C_API_EXPERIMENTAL_H_
#define TENSORFLOW_C_C_API_EXPERIMENTAL_H_

#include "tensorflow/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

// A serialized ConfigProto and RunOptions, for the caller to delete. The first two settings change nothing on a CPU.
TF_Buffer *TF_CreateConfig(unsigned char xla, unsigned char allow_growth, unsigned int cpus);
TF_Buffer *TF_CreateRunOptions(unsigned char full_trace);

// Protobuf's text format, for the caller to free.
const char *TF_GraphDebugString(TF_Graph *graph, size_t *length);
char *TF_FunctionDebugString(TF_Function *function, size_t *length);

void TF_GraphRemoveFunction(TF_Graph *graph, const char *name, TF_Status *status);
// While this is on, as it is at first, an import refuses a node that is to be placed with an absent one.
void TF_ImportGraphDefOptionsSetValidateColocationConstraints(TF_ImportGraphDefOptions *options, unsigned char on);

// An op with some of its type attributes, to ask whether a type of device has a kernel for it: TF_NOT_FOUND if not.
typedef struct TF_AttrBuilder TF_AttrBuilder;
TF_AttrBuilder *TF_NewAttrBuilder(const char *op);
void TF_DeleteAttrBuilder(TF_AttrBuilder *builder);
void TF_AttrBuilderSetType(TF_AttrBuilder *builder, const char *name, TF_DataType value);
void TF_AttrBuilderSetTypeList(TF_AttrBuilder *builder, const char *name, const TF_DataType *values, int count);
void TF_AttrBuilderCheckCanRunOnDevice(TF_AttrBuilder *builder, const char *device_type, TF_Status *status);

#ifdef __cplusplus
}
#endif

#endif
