// The parts of the C API that TensorFlow doesn't promise to keep.
#ifndef TENSORFLOW_C_C_API_EXPERIMENTAL_H_
#define TENSORFLOW_C_C_API_EXPERIMENTAL_H_

#include "tensorflow/c/c_api.h"
#include "tensorflow/c/tf_checkpoint_reader.h"
#include "tensorflow/c/tf_registry_experimental.h"
#include "tensorflow/c/eager/c_api.h"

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

// Returns a handle with a copy of one element.
TFE_TensorHandle *TFE_NewTensorHandleFromScalar(TF_DataType dtype, void *data, size_t length, TF_Status *status);

// Makes the context the task of a serialized ServerDef, for collectives only. It listens on that task's address.
void TFE_EnableCollectiveOps(TFE_Context *context, const void *proto, size_t length, TF_Status *status);
// Fails the context's running and later collectives with the error that cause holds.
void TFE_AbortCollectiveOps(TFE_Context *context, TF_Status *cause);
// Gives an error unless a task answers in time. 0 sets no limit.
void TFE_CollectiveOpsCheckPeerHealth(TFE_Context *context, const char *task, int64_t timeout_ms, TF_Status *status);

// What is known of a tensor. An unknown rank or size is -1, and an unknown dtype 0.
typedef struct TF_ShapeAndType {
  int num_dims;
  int64_t *dims;
  TF_DataType dtype;
} TF_ShapeAndType;

typedef struct TF_ShapeAndTypeList {
  int num_items;
  TF_ShapeAndType *items;
} TF_ShapeAndTypeList;

// The items start as scalars.
TF_ShapeAndTypeList *TF_NewShapeAndTypeList(int count);
void TF_ShapeAndTypeListSetShape(TF_ShapeAndTypeList *list, int index, const int64_t *dims, int num_dims);
void TF_ShapeAndTypeListSetUnknownShape(TF_ShapeAndTypeList *list, int index);
void TF_ShapeAndTypeListSetDtype(TF_ShapeAndTypeList *list, int index, TF_DataType dtype);
void TF_DeleteShapeAndTypeList(TF_ShapeAndTypeList *list);
// Deletes the lists, and frees the array.
void TF_DeleteShapeAndTypeListArray(TF_ShapeAndTypeList **lists, int count);

// Gives a new list of an op's output shapes, without running it. Its attributes count, and it needs no inputs. values
// and values_as_shapes may be NULL, or tell what some inputs hold. The two lists about resources are not used.
void TFE_InferShapes(TFE_Op *op, TF_ShapeAndTypeList *input_shapes, TF_Tensor **values,
                     TF_ShapeAndTypeList *values_as_shapes, TF_ShapeAndTypeList **input_resources,
                     TF_ShapeAndTypeList **output_shapes, TF_ShapeAndTypeList ***output_resources, TF_Status *status);

#ifdef __cplusplus
}
#endif

#endif
