// Graph passes in plugins, which TF_LoadPluggableDeviceLibrary loads.
#ifndef TENSORFLOW_C_EXPERIMENTAL_GRAPPLER_GRAPPLER_H_
#define TENSORFLOW_C_EXPERIMENTAL_GRAPPLER_GRAPPLER_H_

#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/c_api.h"

#ifdef __cplusplus
extern "C" {
#endif

// The version of this interface.
#define GO_MAJOR 0
#define GO_MINOR 0
#define GO_PATCH 1

typedef enum TF_TriState { TF_TriState_Default = 0, TF_TriState_Off, TF_TriState_On } TF_TriState;

// Switches for TensorFlow's own passes, which this library doesn't have.
typedef struct TP_OptimizerConfigs {
  size_t struct_size;
  void *ext;
  TF_TriState disable_model_pruning, implementation_selector, function_optimization, common_subgraph_elimination,
      arithmetic_optimization, debug_stripper, constant_folding, shape_optimization, auto_mixed_precision,
      auto_mixed_precision_onednn_bfloat16, auto_mixed_precision_mkl, pin_to_host_optimization, layout_optimizer,
      remapping, loop_optimization, dependency_optimization, auto_parallel, memory_optimization,
      scoped_allocator_optimization;
} TP_OptimizerConfigs;
#define TP_OPTIMIZER_CONFIGS_STRUCT_SIZE TF_OFFSET_OF_END(TP_OptimizerConfigs, scoped_allocator_optimization)

// What is being planned.
typedef struct TF_GrapplerItem TF_GrapplerItem;

// optimize_func reads one GraphDef and writes another. The other two, which may be NULL, are called around each run.
typedef struct TP_Optimizer {
  size_t struct_size;
  void *ext;
  void *(*create_func)(void);
  void (*optimize_func)(void *state, const TF_Buffer *in, const TF_GrapplerItem *item, TF_Buffer *out, TF_Status *);
  void (*destroy_func)(void *state);
} TP_Optimizer;
#define TP_OPTIMIZER_STRUCT_SIZE TF_OFFSET_OF_END(TP_Optimizer, destroy_func)

typedef struct TP_OptimizerRegistrationParams {
  size_t struct_size;
  void *ext;
  int32_t major_version, minor_version, patch_version;
  const char *device_type;  // The pass runs only if this is "CPU".
  TP_OptimizerConfigs *optimizer_configs;
  TP_Optimizer *optimizer;
} TP_OptimizerRegistrationParams;
#define TP_OPTIMIZER_REGISTRATION_PARAMS_STRUCT_SIZE TF_OFFSET_OF_END(TP_OptimizerRegistrationParams, optimizer)

// The plugin defines this, and fills in the device type and the optimizer.
void TF_InitGraph(TP_OptimizerRegistrationParams *params, TF_Status *status);

// The nodes that are fed, fetched or run, which a pass must keep. The names point into the storage.
void TF_GetNodesToPreserveListSize(const TF_GrapplerItem *item, int *count, size_t *storage_size, TF_Status *status);
void TF_GetNodesToPreserveList(const TF_GrapplerItem *item, char **names, size_t *lengths, int count, void *storage,
                               size_t storage_size, TF_Status *status);
// Likewise for what is fetched or run.
void TF_GetFetchNodesListSize(const TF_GrapplerItem *item, int *count, size_t *storage_size, TF_Status *status);
void TF_GetFetchNodesList(const TF_GrapplerItem *item, char **names, size_t *lengths, int count, void *storage,
                          size_t storage_size, TF_Status *status);

// Finds the OpDef of an op, or of a function in a GraphDef.
typedef struct TF_FunctionLibraryDefinition TF_FunctionLibraryDefinition;
TF_FunctionLibraryDefinition *TF_NewFunctionLibraryDefinition(const TF_Buffer *graph, TF_Status *status);
void TF_LookUpOpDef(TF_FunctionLibraryDefinition *library, const char *name, TF_Buffer *op, TF_Status *status);
void TF_DeleteFunctionLibraryDefinition(TF_FunctionLibraryDefinition *library);

#ifdef __cplusplus
}
#endif

#endif
