// File systems in plugins, which TF_RegisterFilesystemPlugin loads.
#ifndef TENSORFLOW_C_EXPERIMENTAL_FILESYSTEM_FILESYSTEM_INTERFACE_H_
#define TENSORFLOW_C_EXPERIMENTAL_FILESYSTEM_FILESYSTEM_INTERFACE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/tf_file_statistics.h"
#include "tensorflow/c/tf_status.h"

#ifdef __cplusplus
extern "C" {
#endif

// The library allocates these, and the plugin keeps what it likes in them.
typedef struct TF_Filesystem { void *plugin_filesystem; } TF_Filesystem;
typedef struct TF_RandomAccessFile { void *plugin_file; } TF_RandomAccessFile;
typedef struct TF_WritableFile { void *plugin_file; } TF_WritableFile;
typedef struct TF_ReadOnlyMemoryRegion { void *plugin_memory_region; } TF_ReadOnlyMemoryRegion;

// This library uses neither transactions nor options. They are here so that any plugin compiles.
typedef struct TF_TransactionToken {
  void *token;
  TF_Filesystem *owner;
} TF_TransactionToken;

typedef enum TF_Filesystem_Option_Type {
  TF_Filesystem_Option_Type_Int = 0,
  TF_Filesystem_Option_Type_Real,
  TF_Filesystem_Option_Type_Buffer,
  TF_Filesystem_Num_Option_Types
} TF_Filesystem_Option_Type;

typedef union TF_Filesystem_Option_Value_Union {
  int64_t int_val;
  double real_val;
  struct {
    char *buf;
    int buf_length;
  } buffer_val;
} TF_Filesystem_Option_Value_Union;

typedef struct TF_Filesystem_Option_Value {
  int type_tag, num_values;
  TF_Filesystem_Option_Value_Union *values;
} TF_Filesystem_Option_Value;

typedef struct TF_Filesystem_Option {
  char *name, *description;
  int per_file;
  TF_Filesystem_Option_Value *value;
} TF_Filesystem_Option;

// In each table, a call that is NULL is UNIMPLEMENTED. Calls may come from several threads at once.
typedef struct TF_RandomAccessFileOps {
  void (*cleanup)(TF_RandomAccessFile *);
  // Returns the number of bytes that it got. If the end came first, it also sets OUT_OF_RANGE.
  int64_t (*read)(const TF_RandomAccessFile *, uint64_t offset, size_t length, char *to, TF_Status *);
} TF_RandomAccessFileOps;

typedef struct TF_WritableFileOps {
  void (*cleanup)(TF_WritableFile *);
  void (*append)(const TF_WritableFile *, const char *data, size_t length, TF_Status *);
  int64_t (*tell)(const TF_WritableFile *, TF_Status *);
  void (*flush)(const TF_WritableFile *, TF_Status *);
  void (*sync)(const TF_WritableFile *, TF_Status *);
  void (*close)(const TF_WritableFile *, TF_Status *);
} TF_WritableFileOps;

typedef struct TF_ReadOnlyMemoryRegionOps {
  void (*cleanup)(TF_ReadOnlyMemoryRegion *);
  const void *(*data)(const TF_ReadOnlyMemoryRegion *);
  uint64_t (*length)(const TF_ReadOnlyMemoryRegion *);
} TF_ReadOnlyMemoryRegionOps;

// Texts and lists that these return are from plugin_memory_allocate.
typedef struct TF_FilesystemOps {
  void (*init)(TF_Filesystem *, TF_Status *);
  void (*cleanup)(TF_Filesystem *);
  void (*new_random_access_file)(const TF_Filesystem *, const char *path, TF_RandomAccessFile *, TF_Status *);
  void (*new_writable_file)(const TF_Filesystem *, const char *path, TF_WritableFile *, TF_Status *);
  void (*new_appendable_file)(const TF_Filesystem *, const char *path, TF_WritableFile *, TF_Status *);
  void (*new_read_only_memory_region_from_file)(const TF_Filesystem *, const char *path, TF_ReadOnlyMemoryRegion *,
                                                TF_Status *);
  void (*create_dir)(const TF_Filesystem *, const char *path, TF_Status *);
  void (*recursively_create_dir)(const TF_Filesystem *, const char *path, TF_Status *);
  void (*delete_file)(const TF_Filesystem *, const char *path, TF_Status *);
  void (*delete_dir)(const TF_Filesystem *, const char *path, TF_Status *);
  void (*delete_recursively)(const TF_Filesystem *, const char *path, uint64_t *files_left, uint64_t *folders_left,
                             TF_Status *);
  void (*rename_file)(const TF_Filesystem *, const char *from, const char *to, TF_Status *);
  void (*copy_file)(const TF_Filesystem *, const char *from, const char *to, TF_Status *);
  void (*path_exists)(const TF_Filesystem *, const char *path, TF_Status *);
  bool (*paths_exist)(const TF_Filesystem *, char **paths, int count, TF_Status **);
  void (*stat)(const TF_Filesystem *, const char *path, TF_FileStatistics *, TF_Status *);
  bool (*is_directory)(const TF_Filesystem *, const char *path, TF_Status *);
  int64_t (*get_file_size)(const TF_Filesystem *, const char *path, TF_Status *);
  // Gives the path that the other calls get for a URL. Without it, that is what follows the host.
  char *(*translate_name)(const TF_Filesystem *, const char *url);
  // These two return the number of names.
  int (*get_children)(const TF_Filesystem *, const char *path, char ***names, TF_Status *);
  int (*get_matching_paths)(const TF_Filesystem *, const char *pattern, char ***names, TF_Status *);
  void (*flush_caches)(const TF_Filesystem *);
  int (*start_transaction)(const TF_Filesystem *, TF_TransactionToken **, TF_Status *);
  int (*end_transaction)(const TF_Filesystem *, TF_TransactionToken *, TF_Status *);
  int (*add_to_transaction)(const TF_Filesystem *, const char *path, TF_TransactionToken *, TF_Status *);
  int (*get_transaction_for_path)(const TF_Filesystem *, const char *path, TF_TransactionToken **, TF_Status *);
  int (*get_or_start_transaction_for_path)(const TF_Filesystem *, const char *path, TF_TransactionToken **,
                                           TF_Status *);
  char *(*decode_transaction_token)(const TF_Filesystem *, const TF_TransactionToken *);
  void (*get_filesystem_configuration)(const TF_Filesystem *, TF_Filesystem_Option **, int *count, TF_Status *);
  void (*set_filesystem_configuration)(const TF_Filesystem *, const TF_Filesystem_Option *, int count, TF_Status *);
  void (*get_filesystem_configuration_option)(const TF_Filesystem *, const char *key, TF_Filesystem_Option **,
                                              TF_Status *);
  void (*set_filesystem_configuration_option)(const TF_Filesystem *, const TF_Filesystem_Option *, TF_Status *);
  void (*get_filesystem_configuration_keys)(const TF_Filesystem *, char **keys, int *count, TF_Status *);
} TF_FilesystemOps;

// A plugin with another ABI number is refused.
enum {
  TF_FILESYSTEM_OPS_ABI = 0, TF_FILESYSTEM_OPS_API = 0,
  TF_RANDOM_ACCESS_FILE_OPS_ABI = 0, TF_RANDOM_ACCESS_FILE_OPS_API = 0,
  TF_WRITABLE_FILE_OPS_ABI = 0, TF_WRITABLE_FILE_OPS_API = 0,
  TF_READ_ONLY_MEMORY_REGION_OPS_ABI = 0, TF_READ_ONLY_MEMORY_REGION_OPS_API = 0
};
#define TF_FILESYSTEM_OPS_SIZE sizeof(TF_FilesystemOps)
#define TF_RANDOM_ACCESS_FILE_OPS_SIZE sizeof(TF_RandomAccessFileOps)
#define TF_WRITABLE_FILE_OPS_SIZE sizeof(TF_WritableFileOps)
#define TF_READ_ONLY_MEMORY_REGION_OPS_SIZE sizeof(TF_ReadOnlyMemoryRegionOps)

// One scheme. Only the first table is needed.
typedef struct TF_FilesystemPluginOps {
  char *scheme;
  int filesystem_ops_abi, filesystem_ops_api;
  size_t filesystem_ops_size;
  TF_FilesystemOps *filesystem_ops;
  int random_access_file_ops_abi, random_access_file_ops_api;
  size_t random_access_file_ops_size;
  TF_RandomAccessFileOps *random_access_file_ops;
  int writable_file_ops_abi, writable_file_ops_api;
  size_t writable_file_ops_size;
  TF_WritableFileOps *writable_file_ops;
  int read_only_memory_region_ops_abi, read_only_memory_region_ops_api;
  size_t read_only_memory_region_ops_size;
  TF_ReadOnlyMemoryRegionOps *read_only_memory_region_ops;
} TF_FilesystemPluginOps;

// Fills in the versions and the sizes.
static inline void TF_SetFilesystemVersionMetadata(TF_FilesystemPluginOps *ops) {
#define TF_DESCRIBE_(table, TABLE) \
  ops->table##_abi = TABLE##_ABI, ops->table##_api = TABLE##_API, ops->table##_size = TABLE##_SIZE
  TF_DESCRIBE_(filesystem_ops, TF_FILESYSTEM_OPS);
  TF_DESCRIBE_(random_access_file_ops, TF_RANDOM_ACCESS_FILE_OPS);
  TF_DESCRIBE_(writable_file_ops, TF_WRITABLE_FILE_OPS);
  TF_DESCRIBE_(read_only_memory_region_ops, TF_READ_ONLY_MEMORY_REGION_OPS);
#undef TF_DESCRIBE_
}

// The library copies the array, its schemes and its tables, and gives each to plugin_memory_free.
typedef struct TF_FilesystemPluginInfo {
  size_t num_schemes;
  TF_FilesystemPluginOps *ops;
  void *(*plugin_memory_allocate)(size_t size);
  void (*plugin_memory_free)(void *memory);
} TF_FilesystemPluginInfo;

// The plugin defines this.
void TF_InitPlugin(TF_FilesystemPluginInfo *info);

#ifdef __cplusplus
}
#endif

#endif
