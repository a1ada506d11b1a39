// Files, clocks, threads and shared libraries. A file's name is a local path or a URL.
#ifndef TENSORFLOW_C_ENV_H_
#define TENSORFLOW_C_ENV_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "tensorflow/c/c_api_macros.h"
#include "tensorflow/c/tf_file_statistics.h"
#include "tensorflow/c/tf_status.h"

#ifdef __cplusplus
extern "C" {
#endif

// Makes one folder, whose name must be free.
void TF_CreateDir(const char *name, TF_Status *status);
// Removes an empty folder.
void TF_DeleteDir(const char *name, TF_Status *status);
void TF_DeleteFile(const char *name, TF_Status *status);
// Removes a tree, and counts what it could not.
void TF_DeleteRecursively(const char *name, int64_t *files_left, int64_t *folders_left, TF_Status *status);
void TF_FileStat(const char *name, TF_FileStatistics *statistics, TF_Status *status);

// A local file is emptied at once and grows as it is written. Any other appears, whole, when it is closed.
typedef struct TF_WritableFileHandle TF_WritableFileHandle;
void TF_NewWritableFile(const char *name, TF_WritableFileHandle **file, TF_Status *status);
void TF_AppendWritableFile(TF_WritableFileHandle *file, const char *data, size_t length, TF_Status *status);
// Lets other readers see what has been appended to a local file. Sync also waits until that is on the disk.
void TF_FlushWritableFile(TF_WritableFileHandle *file, TF_Status *status);
void TF_SyncWritableFile(TF_WritableFileHandle *file, TF_Status *status);
// Deletes the handle, even if it fails.
void TF_CloseWritableFile(TF_WritableFileHandle *file, TF_Status *status);

// A list of texts, which last until TF_StringStreamDone. Next returns false at its end.
typedef struct TF_StringStream TF_StringStream;
bool TF_StringStreamNext(TF_StringStream *stream, const char **text);
void TF_StringStreamDone(TF_StringStream *stream);
// Lists the bare names in a folder. Under gs://, those of folders end with a slash.
TF_StringStream *TF_GetChildren(const char *name, TF_Status *status);
TF_StringStream *TF_GetLocalTempDirectories(void);
// Returns an unused name in the temporary folder, for the caller to free. The extension has no dot.
char *TF_GetTempFileName(const char *extension);

// The time since 1970.
uint64_t TF_NowNanos(void);
uint64_t TF_NowMicros(void);
uint64_t TF_NowSeconds(void);

typedef struct TF_ThreadOptions {
  size_t stack_size;  // In bytes, as is the next. 0 leaves it to the system.
  size_t guard_size;
  int numa_node;  // Ignored.
} TF_ThreadOptions;
void TF_DefaultThreadOptions(TF_ThreadOptions *options);

// Start returns NULL if the system refuses. Join waits for the work to end, and deletes the thread.
typedef struct TF_Thread TF_Thread;
TF_Thread *TF_StartThread(const TF_ThreadOptions *options, const char *name, void (*work)(void *), void *argument);
void TF_JoinThread(TF_Thread *thread);

// A library or a symbol that can't be had is NOT_FOUND.
void *TF_LoadSharedLibrary(const char *path, TF_Status *status);
void *TF_GetSymbolFromLibrary(void *library, const char *name, TF_Status *status);

#ifdef __cplusplus
}
#endif

#endif
