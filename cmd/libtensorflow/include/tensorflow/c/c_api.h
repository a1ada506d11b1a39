// The main header of the C API. A function that takes a status always sets it, and a delete accepts NULL.
#ifndef TENSORFLOW_C_C_API_H_
#define TENSORFLOW_C_C_API_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/tf_attrtype.h"
#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_registry.h"
#include "tensorflow/c/tf_status.h"
#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/c/tf_tstring.h"

#ifdef __cplusplus
extern "C" {
#endif

// The version of TensorFlow whose API this is.
const char *TF_Version(void);

// Gives to the value of a serialized TensorProto.
void TF_TensorFromProto(const TF_Buffer *from, TF_Tensor *to, TF_Status *status);

// Text that someone else owns, and that need not end in a zero.
typedef struct TF_StringView {
  const char *data;
  size_t len;
} TF_StringView;

// Graphs. A graph owns its operations, and their names. It lasts until it is deleted and its sessions are too.

typedef struct TF_Graph TF_Graph;
typedef struct TF_Operation TF_Operation;
typedef struct TF_OperationDescription TF_OperationDescription;
typedef struct TF_Function TF_Function;
typedef struct TF_FunctionOptions TF_FunctionOptions;

// A place where an operation takes a tensor, and a tensor that it gives. Both count with lists flattened.
typedef struct TF_Input {
  TF_Operation *oper;
  int index;
} TF_Input;
typedef struct TF_Output {
  TF_Operation *oper;
  int index;
} TF_Output;

TF_Graph *TF_NewGraph(void);
void TF_DeleteGraph(TF_Graph *graph);
// Returns NULL if there is none.
TF_Operation *TF_GraphOperationByName(TF_Graph *graph, const char *name);
// Goes through the operations in the order of their creation. Start position at 0. Returns NULL after the last.
TF_Operation *TF_GraphNextOperation(TF_Graph *graph, size_t *position);
void TF_GraphToGraphDef(TF_Graph *graph, TF_Buffer *graph_def, TF_Status *status);
// The name may also be that of one of the graph's functions.
void TF_GraphGetOpDef(TF_Graph *graph, const char *name, TF_Buffer *op_def, TF_Status *status);
void TF_GraphVersions(TF_Graph *graph, TF_Buffer *version_def, TF_Status *status);

// Shapes. A rank or a size of -1 is unknown. Setting a shape merges it with what is known.
void TF_GraphSetTensorShape(TF_Graph *graph, TF_Output output, const int64_t *dims, int rank, TF_Status *status);
int TF_GraphGetTensorNumDims(TF_Graph *graph, TF_Output output, TF_Status *status);
void TF_GraphGetTensorShape(TF_Graph *graph, TF_Output output, int64_t *dims, int rank, TF_Status *status);
// Returns 1, and a tensor for the caller to delete, if the value needs no feed and no state.
unsigned char TF_TryEvaluateConstant(TF_Graph *graph, TF_Output output, TF_Tensor **result, TF_Status *status);
// What a variable's handle or a tensor list holds, as a serialized HandleData. Getting gives NULL if that is unknown.
TF_Buffer *TF_GetHandleShapeAndType(TF_Graph *graph, TF_Output output);
void TF_SetHandleShapeAndType(TF_Graph *graph, TF_Output output, const void *proto, size_t length, TF_Status *status);
// While this is on, the graph refuses a user's op that has no shape function.
void TF_SetRequireShapeInferenceFns(TF_Graph *graph, bool require);

// Describing an operation. Finishing frees the description, and reports any fault of the calls before it.
// The Locked forms are the same as the plain ones.
TF_OperationDescription *TF_NewOperation(TF_Graph *graph, const char *type, const char *name);
TF_OperationDescription *TF_NewOperationLocked(TF_Graph *graph, const char *type, const char *name);
TF_Operation *TF_FinishOperation(TF_OperationDescription *d, TF_Status *status);
TF_Operation *TF_FinishOperationLocked(TF_OperationDescription *d, TF_Status *status);
void TF_SetDevice(TF_OperationDescription *d, const char *device);
// Call one of these two for each of the op's arguments, in order.
void TF_AddInput(TF_OperationDescription *d, TF_Output input);
void TF_AddInputList(TF_OperationDescription *d, const TF_Output *inputs, int count);
void TF_AddControlInput(TF_OperationDescription *d, TF_Operation *input);
void TF_ColocateWith(TF_OperationDescription *d, TF_Operation *other);

// Each of these copies its value.
void TF_SetAttrString(TF_OperationDescription *d, const char *name, const void *value, size_t length);
void TF_SetAttrStringList(TF_OperationDescription *d, const char *name, const void *const *values,
                          const size_t *lengths, int count);
void TF_SetAttrInt(TF_OperationDescription *d, const char *name, int64_t value);
void TF_SetAttrIntList(TF_OperationDescription *d, const char *name, const int64_t *values, int count);
void TF_SetAttrFloat(TF_OperationDescription *d, const char *name, float value);
void TF_SetAttrFloatList(TF_OperationDescription *d, const char *name, const float *values, int count);
void TF_SetAttrBool(TF_OperationDescription *d, const char *name, unsigned char value);
void TF_SetAttrBoolList(TF_OperationDescription *d, const char *name, const unsigned char *values, int count);
void TF_SetAttrType(TF_OperationDescription *d, const char *name, TF_DataType value);
void TF_SetAttrTypeList(TF_OperationDescription *d, const char *name, const TF_DataType *values, int count);
// The value is to be that of an attribute of the function which the operation becomes part of.
void TF_SetAttrPlaceholder(TF_OperationDescription *d, const char *name, const char *placeholder);
void TF_SetAttrFuncName(TF_OperationDescription *d, const char *name, const char *function, size_t length);
void TF_SetAttrShape(TF_OperationDescription *d, const char *name, const int64_t *dims, int rank);
void TF_SetAttrShapeList(TF_OperationDescription *d, const char *name, const int64_t *const *dims, const int *ranks,
                         int count);
void TF_SetAttrTensorShapeProto(TF_OperationDescription *d, const char *name, const void *proto, size_t length,
                                TF_Status *status);
void TF_SetAttrTensorShapeProtoList(TF_OperationDescription *d, const char *name, const void *const *protos,
                                    const size_t *lengths, int count, TF_Status *status);
void TF_SetAttrTensor(TF_OperationDescription *d, const char *name, TF_Tensor *value, TF_Status *status);
void TF_SetAttrTensorList(TF_OperationDescription *d, const char *name, TF_Tensor *const *values, int count,
                          TF_Status *status);
void TF_SetAttrValueProto(TF_OperationDescription *d, const char *name, const void *proto, size_t length,
                          TF_Status *status);

// Inspecting an operation. A call that fills an array stops at its room, and one that returns a count gives the whole.
const char *TF_OperationName(TF_Operation *oper);
const char *TF_OperationOpType(TF_Operation *oper);
const char *TF_OperationDevice(TF_Operation *oper);
void TF_OperationToNodeDef(TF_Operation *oper, TF_Buffer *node_def, TF_Status *status);
int TF_OperationNumInputs(TF_Operation *oper);
int TF_OperationNumOutputs(TF_Operation *oper);
// The type of a reference is 100 more than that of its value.
TF_DataType TF_OperationInputType(TF_Input input);
TF_DataType TF_OperationOutputType(TF_Output output);
int TF_OperationInputListLength(TF_Operation *oper, const char *argument, TF_Status *status);
int TF_OperationOutputListLength(TF_Operation *oper, const char *argument, TF_Status *status);
TF_Output TF_OperationInput(TF_Input input);
void TF_OperationAllInputs(TF_Operation *oper, TF_Output *inputs, int room);
int TF_OperationOutputNumConsumers(TF_Output output);
int TF_OperationOutputConsumers(TF_Output output, TF_Input *consumers, int room);
int TF_OperationNumControlInputs(TF_Operation *oper);
int TF_OperationGetControlInputs(TF_Operation *oper, TF_Operation **inputs, int room);
int TF_OperationNumControlOutputs(TF_Operation *oper);
int TF_OperationGetControlOutputs(TF_Operation *oper, TF_Operation **outputs, int room);

typedef struct TF_AttrMetadata {
  unsigned char is_list;
  int64_t list_size;  // -1 unless it is a list.
  TF_AttrType type;   // For a list, that of its items.
  // The bytes of all its strings, or the dimensions of all its shapes. Otherwise, and for one unknown rank, -1.
  int64_t total_size;
} TF_AttrMetadata;

// Reading attributes. An absent one, another kind, or too little storage is TF_INVALID_ARGUMENT.
int TF_OperationGetNumAttrs(TF_Operation *oper);
// Returns -1 for a bad index.
int TF_OperationGetAttrNameLength(TF_Operation *oper, int index);
// Writes the name without a zero after it.
void TF_OperationGetAttrName(TF_Operation *oper, int index, char *name, TF_Status *status);
TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation *oper, const char *name, TF_Status *status);
void TF_OperationGetAttrString(TF_Operation *oper, const char *name, void *value, size_t room, TF_Status *status);
// Copies the strings into storage, and points values at them.
void TF_OperationGetAttrStringList(TF_Operation *oper, const char *name, void **values, size_t *lengths, int room,
                                   void *storage, size_t storage_size, TF_Status *status);
void TF_OperationGetAttrInt(TF_Operation *oper, const char *name, int64_t *value, TF_Status *status);
void TF_OperationGetAttrIntList(TF_Operation *oper, const char *name, int64_t *values, int room, TF_Status *status);
void TF_OperationGetAttrFloat(TF_Operation *oper, const char *name, float *value, TF_Status *status);
void TF_OperationGetAttrFloatList(TF_Operation *oper, const char *name, float *values, int room, TF_Status *status);
void TF_OperationGetAttrBool(TF_Operation *oper, const char *name, unsigned char *value, TF_Status *status);
void TF_OperationGetAttrBoolList(TF_Operation *oper, const char *name, unsigned char *values, int room,
                                 TF_Status *status);
void TF_OperationGetAttrType(TF_Operation *oper, const char *name, TF_DataType *value, TF_Status *status);
void TF_OperationGetAttrTypeList(TF_Operation *oper, const char *name, TF_DataType *values, int room,
                                 TF_Status *status);
void TF_OperationGetAttrShape(TF_Operation *oper, const char *name, int64_t *dims, int room, TF_Status *status);
// Copies the sizes into storage, and points dims at them.
void TF_OperationGetAttrShapeList(TF_Operation *oper, const char *name, int64_t **dims, int *ranks, int room,
                                  int64_t *storage, int storage_size, TF_Status *status);
void TF_OperationGetAttrTensorShapeProto(TF_Operation *oper, const char *name, TF_Buffer *value, TF_Status *status);
void TF_OperationGetAttrValueProto(TF_Operation *oper, const char *name, TF_Buffer *value, TF_Status *status);
// These three give new buffers or tensors, for the caller to delete.
void TF_OperationGetAttrTensorShapeProtoList(TF_Operation *oper, const char *name, TF_Buffer **values, int room,
                                             TF_Status *status);
void TF_OperationGetAttrTensor(TF_Operation *oper, const char *name, TF_Tensor **value, TF_Status *status);
void TF_OperationGetAttrTensorList(TF_Operation *oper, const char *name, TF_Tensor **values, int room,
                                   TF_Status *status);

// Editing an operation. Local sessions take an edit in at their next run.
void TF_UpdateEdge(TF_Graph *graph, TF_Output from, TF_Input to, TF_Status *status);
// Appends an input to a While whose attribute T has been given its type.
void TF_AddWhileInputHack(TF_Graph *graph, TF_Output from, TF_Operation *loop, TF_Status *status);
void TF_AddOperationControlInput(TF_Graph *graph, TF_Operation *oper, TF_Operation *input);
void TF_RemoveAllControlInputs(TF_Graph *graph, TF_Operation *oper);
void TF_SetAttr(TF_Graph *graph, TF_Operation *oper, const char *name, TF_Buffer *attr_value, TF_Status *status);
void TF_ClearAttr(TF_Graph *graph, TF_Operation *oper, const char *name, TF_Status *status);
void TF_SetFullType(TF_Graph *graph, TF_Operation *oper, const TF_Buffer *full_type_def);
void TF_SetRequestedDevice(TF_Graph *graph, TF_Operation *oper, const char *device);

// Importing a GraphDef, which adds all of it or nothing. The options use its own names, and copy them.

typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;
typedef struct TF_ImportGraphDefResults TF_ImportGraphDefResults;

TF_ImportGraphDefOptions *TF_NewImportGraphDefOptions(void);
void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions *options);
void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions *options, const char *prefix);
void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions *options, const char *device);
// With these on, a name or a prefix that is in use gets a number.
void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions *options, unsigned char on);
void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions *options, unsigned char on);
// These replace a tensor, or a control input, by one that the graph has.
void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions *options, const char *name, int index,
                                             TF_Output with);
void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions *options, const char *name,
                                                    TF_Operation *with);
// All that is imported runs after oper.
void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions *options, TF_Operation *oper);
void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions *options, const char *name, int index);
int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions *options);
void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions *options, const char *name);
int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions *options);

void TF_GraphImportGraphDef(TF_Graph *graph, const TF_Buffer *graph_def, const TF_ImportGraphDefOptions *options,
                            TF_Status *status);
void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph *graph, const TF_Buffer *graph_def,
                                             const TF_ImportGraphDefOptions *options, TF_Output *outputs, int count,
                                             TF_Status *status);
TF_ImportGraphDefResults *TF_GraphImportGraphDefWithResults(TF_Graph *graph, const TF_Buffer *graph_def,
                                                            const TF_ImportGraphDefOptions *options, TF_Status *status);
// TensorFlow takes a C++ object here, so this is TF_UNIMPLEMENTED.
TF_ImportGraphDefResults *TF_GraphImportGraphDefWithResultsNoSerialization(TF_Graph *graph, const TF_Buffer *graph_def,
                                                                           const TF_ImportGraphDefOptions *options,
                                                                           TF_Status *status);
// The arrays belong to the results.
void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults *results, int *count, TF_Output **outputs);
void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults *results, int *count, TF_Operation ***opers);
void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults *results, int *count,
                                                        const char ***names, int **indexes);
void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults *results);

// While loops. Build the condition and the body in their own graphs, set cond_output, body_outputs and name, and then
// finish or abort, either of which frees all that TF_NewWhile made.
typedef struct TF_WhileParams {
  const int ninputs;
  TF_Graph *const cond_graph;
  const TF_Output *const cond_inputs;
  TF_Output cond_output;
  TF_Graph *const body_graph;
  const TF_Output *const body_inputs;
  TF_Output *const body_outputs;
  const char *name;
} TF_WhileParams;

TF_WhileParams TF_NewWhile(TF_Graph *graph, TF_Output *inputs, int count, TF_Status *status);
void TF_FinishWhile(const TF_WhileParams *params, TF_Status *status, TF_Output *outputs);
void TF_AbortWhile(const TF_WhileParams *params);

// Adds the derivatives of the sum of the ys by each x, and puts them in dy. dx is the gradients that arrive at the ys,
// or NULL for ones. The nodes go under a prefix that must be new, or for NULL under gradients, gradients_1 and so on.
void TF_AddGradients(TF_Graph *graph, TF_Output *y, int ny, TF_Output *x, int nx, TF_Output *dx, TF_Status *status,
                     TF_Output *dy);
void TF_AddGradientsWithPrefix(TF_Graph *graph, const char *prefix, TF_Output *y, int ny, TF_Output *x, int nx,
                               TF_Output *dx, TF_Status *status, TF_Output *dy);

// Functions. With nopers -1, the body is every operation but those of the inputs. The names and the description may be
// NULL, and options is not read.
TF_Function *TF_GraphToFunction(const TF_Graph *graph, const char *name, unsigned char append_hash, int nopers,
                                const TF_Operation *const *opers, int ninputs, const TF_Output *inputs, int noutputs,
                                const TF_Output *outputs, const char *const *output_names,
                                const TF_FunctionOptions *options, const char *description, TF_Status *status);
// The targets run on every call.
TF_Function *TF_GraphToFunctionWithControlOutputs(const TF_Graph *graph, const char *name, unsigned char append_hash,
                                                  int nopers, const TF_Operation *const *opers, int ninputs,
                                                  const TF_Output *inputs, int noutputs, const TF_Output *outputs,
                                                  const char *const *output_names, int ntargets,
                                                  const TF_Operation *const *targets, const char *const *target_names,
                                                  const TF_FunctionOptions *options, const char *description,
                                                  TF_Status *status);
TF_Function *TF_FunctionImportFunctionDef(const void *proto, size_t length, TF_Status *status);
void TF_DeleteFunction(TF_Function *function);
const char *TF_FunctionName(TF_Function *function);
void TF_FunctionToFunctionDef(TF_Function *function, TF_Buffer *function_def, TF_Status *status);
void TF_FunctionSetAttrValueProto(TF_Function *function, const char *name, const void *proto, size_t length,
                                  TF_Status *status);
void TF_FunctionGetAttrValueProto(TF_Function *function, const char *name, TF_Buffer *value, TF_Status *status);
// Lets operations call the function by its name. gradient may be NULL.
void TF_GraphCopyFunction(TF_Graph *graph, const TF_Function *function, const TF_Function *gradient, TF_Status *status);
int TF_GraphNumFunctions(TF_Graph *graph);
// Gives functions for the caller to delete, and returns how many.
int TF_GraphGetFunctions(TF_Graph *graph, TF_Function **functions, int room, TF_Status *status);

// Sessions. A session follows its graph as that grows, and any number of threads may run it at once.

typedef struct TF_SessionOptions TF_SessionOptions;
typedef struct TF_Session TF_Session;

TF_SessionOptions *TF_NewSessionOptions(void);
void TF_DeleteSessionOptions(TF_SessionOptions *options);
// The target is "" for this process, or grpc://host:port.
void TF_SetTarget(TF_SessionOptions *options, const char *target);
void TF_SetConfig(TF_SessionOptions *options, const void *config_proto, size_t length, TF_Status *status);

TF_Session *TF_NewSession(TF_Graph *graph, const TF_SessionOptions *options, TF_Status *status);
// Fills an empty graph, and restores the variables. run_options and meta_graph_def may be NULL.
TF_Session *TF_LoadSessionFromSavedModel(const TF_SessionOptions *options, const TF_Buffer *run_options,
                                         const char *folder, const char *const *tags, int ntags, TF_Graph *graph,
                                         TF_Buffer *meta_graph_def, TF_Status *status);
// Cancels the runs in progress, and all later ones. Deleting closes too.
void TF_CloseSession(TF_Session *session, TF_Status *status);
void TF_DeleteSession(TF_Session *session, TF_Status *status);
// Takes in the graph as it is now. From then on, runs no longer do so by themselves.
void TF_ExtendSession(TF_Session *session, TF_Status *status);
// The results are the caller's to delete, and all NULL after a failure. run_options and run_metadata may be NULL.
void TF_SessionRun(TF_Session *session, const TF_Buffer *run_options, const TF_Output *feeds, TF_Tensor *const *values,
                   int nfeeds, const TF_Output *fetches, TF_Tensor **results, int nfetches,
                   const TF_Operation *const *targets, int ntargets, TF_Buffer *run_metadata, TF_Status *status);
// A partial run declares all its feeds and fetches, and then gives and takes them over several calls.
void TF_SessionPRunSetup(TF_Session *session, const TF_Output *feeds, int nfeeds, const TF_Output *fetches,
                         int nfetches, const TF_Operation *const *targets, int ntargets, const char **handle,
                         TF_Status *status);
void TF_SessionPRun(TF_Session *session, const char *handle, const TF_Output *feeds, TF_Tensor *const *values,
                    int nfeeds, const TF_Output *fetches, TF_Tensor **results, int nfetches,
                    const TF_Operation *const *targets, int ntargets, TF_Status *status);
// Also ends the partial run, if it is unfinished.
void TF_DeletePRunHandle(const char *handle);
// Drops the resources in some containers of a server, or for none in the default one. Without a target it closes every
// session of this process, as TensorFlow does.
void TF_Reset(const TF_SessionOptions *options, const char **containers, int count, TF_Status *status);

// The older form of a session, which is given GraphDefs, and takes tensors by name.

typedef struct TF_DeprecatedSession TF_DeprecatedSession;

TF_DeprecatedSession *TF_NewDeprecatedSession(const TF_SessionOptions *options, TF_Status *status);
void TF_CloseDeprecatedSession(TF_DeprecatedSession *session, TF_Status *status);
void TF_DeleteDeprecatedSession(TF_DeprecatedSession *session, TF_Status *status);
void TF_ExtendGraph(TF_DeprecatedSession *session, const void *graph_def, size_t length, TF_Status *status);
void TF_Run(TF_DeprecatedSession *session, const TF_Buffer *run_options, const char **feeds, TF_Tensor **values,
            int nfeeds, const char **fetches, TF_Tensor **results, int nfetches, const char **targets, int ntargets,
            TF_Buffer *run_metadata, TF_Status *status);
void TF_PRunSetup(TF_DeprecatedSession *session, const char **feeds, int nfeeds, const char **fetches, int nfetches,
                  const char **targets, int ntargets, const char **handle, TF_Status *status);
void TF_PRun(TF_DeprecatedSession *session, const char *handle, const char **feeds, TF_Tensor **values, int nfeeds,
             const char **fetches, TF_Tensor **results, int nfetches, const char **targets, int ntargets,
             TF_Status *status);

// Lists of devices. The names belong to the list.

typedef struct TF_DeviceList TF_DeviceList;

TF_DeviceList *TF_SessionListDevices(TF_Session *session, TF_Status *status);
TF_DeviceList *TF_DeprecatedSessionListDevices(TF_DeprecatedSession *session, TF_Status *status);
void TF_DeleteDeviceList(TF_DeviceList *list);
int TF_DeviceListCount(const TF_DeviceList *list);
const char *TF_DeviceListName(const TF_DeviceList *list, int index, TF_Status *status);
const char *TF_DeviceListType(const TF_DeviceList *list, int index, TF_Status *status);
int64_t TF_DeviceListMemoryBytes(const TF_DeviceList *list, int index, TF_Status *status);
uint64_t TF_DeviceListIncarnation(const TF_DeviceList *list, int index, TF_Status *status);

// A server is the task of a cluster that a serialized ServerDef names. It listens on that task's address.

typedef struct TF_Server TF_Server;

TF_Server *TF_NewServer(const void *server_def, size_t length, TF_Status *status);
void TF_ServerStart(TF_Server *server, TF_Status *status);
void TF_ServerStop(TF_Server *server, TF_Status *status);
// Waits until the server has been stopped.
void TF_ServerJoin(TF_Server *server, TF_Status *status);
// Returns what TF_SetTarget takes to reach the server.
const char *TF_ServerTarget(TF_Server *server);
void TF_DeleteServer(TF_Server *server);

#ifdef __cplusplus
}
#endif

#endif
