// Files, metrics, the registry of ops, kernels in C and plugins, as the library itself sees them.
#ifndef TENON_EXTENSION_H_
#define TENON_EXTENSION_H_

#include "base.h"
#include "tensorflow/c/eager/c_api_experimental_reader.h"
#include "tensorflow/c/eager/tfe_monitoring.h"
#include "tensorflow/c/env.h"
#include "tensorflow/c/experimental/filesystem/filesystem_interface.h"
#include "tensorflow/c/experimental/grappler/grappler.h"
#include "tensorflow/c/kernels.h"
#include "tensorflow/c/logging.h"
#include "tensorflow/c/ops.h"
#include "tensorflow/c/tf_checkpoint_reader.h"
#include "tensorflow/c/tf_registry_experimental.h"

struct TF_WritableFileHandle { tenon_ref ref; };
struct TF_CheckpointReader { tenon_ref ref; };
struct TF_ApiDefMap { tenon_ref ref; };

struct TF_StringStream {
  char **texts;  // From malloc, as is each.
  size_t count, next;
};

// Gives a text to the log listeners, and returns false if there are none.
bool tenon_tell_listeners(const char *text);

// Every type of metric is a tenon_metric, and every type of cell a tenon_cell.
typedef struct tenon_metric { tenon_ref ref; } tenon_metric;
typedef struct tenon_cell { tenon_ref ref; } tenon_cell;
typedef enum tenon_metric_kind {
  TENON_Counter, TENON_IntGauge, TENON_BoolGauge, TENON_StringGauge, TENON_Sampler
} tenon_metric_kind;
struct TFE_MonitoringCounterCell { tenon_ref ref; };
struct TFE_MonitoringIntGaugeCell { tenon_ref ref; };
struct TFE_MonitoringBoolGaugeCell { tenon_ref ref; };
struct TFE_MonitoringStringGaugeCell { tenon_ref ref; };
struct TFE_MonitoringSamplerCell { tenon_ref ref; };
struct TFE_MonitoringBuckets { tenon_ref ref; };
struct TFE_MonitoringCounterReader { tenon_ref ref; };

struct TF_OpDefinitionBuilder { tenon_ref ref; };
struct TF_ShapeInferenceContext { tenon_ref ref; };
struct TF_ShapeHandle { tenon_ref ref; };
struct TF_DimensionHandle { int64_t size; };

typedef void (*tenon_shape_function)(TF_ShapeInferenceContext *, TF_Status *);
void tenon_infer_shapes(tenon_shape_function infer, TF_ShapeInferenceContext *context, TF_Status *status);

// One of the two kinds of compute is NULL.
typedef struct tenon_kernel_code {
  void *(*create)(TF_OpKernelConstruction *);
  void (*compute)(void *, TF_OpKernelContext *);
  void (*compute_async)(void *, TF_OpKernelContext *, TF_AsyncOpKernelDoneCallback *);
  void (*destroy)(void *);
} tenon_kernel_code;

struct TF_KernelBuilder { tenon_ref ref; };
struct TF_AsyncOpKernelDoneCallback { tenon_ref ref; };
struct TF_OpKernelConstruction {
  tenon_ref ref;
  TF_StringView name;
};
struct TF_OpKernelContext {
  tenon_ref ref;
  TF_StringView name;
  int inputs, outputs;
};

// A kernel's state is a number here, since it need not be an address.
uintptr_t tenon_create_kernel(tenon_kernel_code code, TF_OpKernelConstruction *node);
void tenon_compute(tenon_kernel_code code, uintptr_t state, TF_OpKernelContext *context,
                   TF_AsyncOpKernelDoneCallback *done);
void tenon_destroy_kernel(tenon_kernel_code code, uintptr_t state);

struct TF_Library { TF_Buffer *ops; };

// Is TF_LoadSharedLibrary. While the library's constructors run, tenon_loading gives them the reference.
void *tenon_load_library(const char *path, tenon_ref loading, TF_Status *status);
tenon_ref tenon_loading(void);
// These take the address of a plugin's TF_InitKernel, TF_InitGraph and TF_InitPlugin.
void tenon_init_kernels(void *function, tenon_ref loading);
// Returns the device type of the pass.
const char *tenon_init_pass(void *function, TP_Optimizer *pass, TF_Status *status);
void tenon_init_file_systems(void *function, TF_FilesystemPluginInfo *info);

struct TF_GrapplerItem { tenon_ref ref; };
struct TF_FunctionLibraryDefinition { tenon_ref ref; };
typedef const TF_GrapplerItem const_TF_GrapplerItem;
void tenon_run_pass(TP_Optimizer pass, const TF_Buffer *in, const TF_GrapplerItem *item, TF_Buffer *out,
                    TF_Status *status);

// One scheme of a plugin. The calls below take URLs, and report a call that the plugin lacks as UNIMPLEMENTED.
typedef struct tenon_file_system {
  TF_Filesystem self;
  TF_FilesystemOps ops;
  TF_RandomAccessFileOps reading;
  TF_WritableFileOps writing;
  void (*release)(void *memory);
} tenon_file_system;

tenon_file_system *tenon_fs_start(const TF_FilesystemPluginInfo *info, size_t index, TF_Status *status);
void tenon_fs_stop(tenon_file_system *fs);
void tenon_fs_free_info(TF_FilesystemPluginInfo *info);

typedef enum tenon_fs_change { TENON_MAKE_FOLDER, TENON_REMOVE_FOLDER, TENON_REMOVE_FILE } tenon_fs_change;
void tenon_fs_apply(tenon_file_system *fs, tenon_fs_change change, const char *url, TF_Status *status);
void tenon_fs_transfer(tenon_file_system *fs, bool move, const char *from, const char *to, TF_Status *status);
TF_FileStatistics tenon_fs_stat(tenon_file_system *fs, const char *url, TF_Status *status);
TF_StringStream *tenon_fs_list(tenon_file_system *fs, const char *url, TF_Status *status);

TF_RandomAccessFile *tenon_fs_open(tenon_file_system *fs, const char *url, TF_Status *status);
int64_t tenon_fs_read(tenon_file_system *fs, TF_RandomAccessFile *file, uint64_t offset, size_t length, void *to,
                      TF_Status *status);
void tenon_fs_close_reader(tenon_file_system *fs, TF_RandomAccessFile *file);

TF_WritableFile *tenon_fs_create(tenon_file_system *fs, const char *url, TF_Status *status);
void tenon_fs_append(tenon_file_system *fs, TF_WritableFile *file, const void *data, size_t length, TF_Status *status);
void tenon_fs_close_writer(tenon_file_system *fs, TF_WritableFile *file, TF_Status *status);

#endif
