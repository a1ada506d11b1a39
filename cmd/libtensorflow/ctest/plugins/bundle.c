// A plugin of every kind: an op from its constructor, that op's kernel, a graph pass, and two file systems that keep
// their files in the working folder.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tensorflow/c/experimental/filesystem/filesystem_interface.h"
#include "tensorflow/c/experimental/grappler/grappler.h"
#include "tensorflow/c/kernels.h"
#include "tensorflow/c/ops.h"

// For the tests to read and set.
int kernel_registrations, passes_alive, open_files;
char preserved[64];
TF_Code pass_outcome;

__attribute__((constructor)) static void define_op(void) {
  TF_Status *status = TF_NewStatus();
  TF_OpDefinitionBuilder *op = TF_NewOpDefinitionBuilder("Seven");
  TF_OpDefinitionBuilderAddOutput(op, "seven: float");
  TF_RegisterOpDefinition(op, status);
  TF_DeleteStatus(status);
}

static void compute(void *state, TF_OpKernelContext *context) {
  TF_Status *status = TF_NewStatus();
  TF_Tensor *out = TF_AllocateOutput(context, 0, TF_FLOAT, NULL, 0, sizeof(float), status);
  *(float *)TF_TensorData(out) = 7;
  TF_DeleteTensor(out);
  TF_DeleteStatus(status);
}

void TF_InitKernel(void) {
  TF_Status *status = TF_NewStatus();
  TF_RegisterKernelBuilder("Seven", TF_NewKernelBuilder("Seven", "CPU", NULL, compute, NULL), status);
  TF_DeleteStatus(status);
  kernel_registrations++;
}

// The state of the pass is the graph that it makes.
static void *begin_pass(void) { return passes_alive++, calloc(1, 4096); }
static void end_pass(void *graph) { passes_alive--, free(graph); }

static void exp_for_neg(void *graph, const TF_Buffer *in, const TF_GrapplerItem *item, TF_Buffer *out,
                        TF_Status *status) {
  char *names[8];
  size_t lengths[8], size;
  int count;
  TF_GetNodesToPreserveListSize(item, &count, &size, status);
  TF_GetNodesToPreserveList(item, names, lengths, count, preserved, sizeof preserved - 1, status);
  char *op = memmem(memcpy(graph, in->data, in->length), in->length, "\3Neg", 4);
  if (op) memcpy(op, "\3Exp", 4);
  *out = (TF_Buffer){graph, in->length, NULL};
  TF_SetStatus(status, pass_outcome, "the pass was told to fail");
}

void TF_InitGraph(TP_OptimizerRegistrationParams *params, TF_Status *status) {
  params->device_type = "CPU";
  params->optimizer->create_func = begin_pass;
  params->optimizer->optimize_func = exp_for_neg;
  params->optimizer->destroy_func = end_pass;
}

static long checked(long result, TF_Status *status) {
  if (result < 0) TF_SetStatusFromIOError(status, errno, "the plugin");
  return result;
}

#define FS const TF_Filesystem *fs
#define DESCRIPTOR ((int)(intptr_t)file->plugin_file)

static void start(TF_Filesystem *fs, TF_Status *status) {}
static void stop(TF_Filesystem *fs) {}
static char *without_scheme(FS, const char *url) { return strdup(strstr(url, "://") + 3); }
static void make_folder(FS, const char *path, TF_Status *status) { checked(mkdir(path, 0777), status); }
static void remove_folder(FS, const char *path, TF_Status *status) { checked(rmdir(path), status); }
static void remove_file(FS, const char *path, TF_Status *status) { checked(unlink(path), status); }
static void move(FS, const char *from, const char *to,
                          TF_Status *status) { checked(rename(from, to), status); }

static void describe(FS, const char *path, TF_FileStatistics *result, TF_Status *status) {
  struct stat found;
  if (!checked(stat(path, &found), status)) *result = (TF_FileStatistics){found.st_size, 0, S_ISDIR(found.st_mode)};
}

static int list(FS, const char *path, char ***names, TF_Status *status) {
  struct dirent **entries;
  int count = checked(scandir(path, &entries, NULL, NULL), status);
  if (count < 0) return count;
  *names = calloc(count, sizeof **names);
  for (int i = 0; i < count; free(entries[i++])) (*names)[i] = strdup(entries[i]->d_name);
  free(entries);
  return count;
}

static void *open_as(const char *path, int flags, TF_Status *status) {
  intptr_t descriptor = checked(open(path, flags, 0666), status);
  open_files += descriptor >= 0;
  return (void *)descriptor;
}

static void open_reader(FS, const char *path, TF_RandomAccessFile *file, TF_Status *status) {
  file->plugin_file = open_as(path, O_RDONLY, status);
}

static void open_writer(FS, const char *path, TF_WritableFile *file, TF_Status *status) {
  file->plugin_file = open_as(path, O_WRONLY | O_CREAT | O_TRUNC, status);
}

static int64_t read_range(const TF_RandomAccessFile *file, uint64_t offset, size_t length, char *to, TF_Status *status) {
  return checked(pread(DESCRIPTOR, to, length, offset), status);
}

static void append(const TF_WritableFile *file, const char *data, size_t length, TF_Status *status) {
  checked(write(DESCRIPTOR, data, length), status);
}

static void drop_reader(TF_RandomAccessFile *file) { open_files--, close(DESCRIPTOR); }
static void drop_writer(TF_WritableFile *file) { open_files--, close(DESCRIPTOR); }

#define COPY(type, ...) memcpy(malloc(sizeof(type)), &(type){__VA_ARGS__}, sizeof(type))

void TF_InitPlugin(TF_FilesystemPluginInfo *info) {
  *info = (TF_FilesystemPluginInfo){2, calloc(2, sizeof *info->ops), malloc, free};
  for (int i = 0; i < 2; i++) {
    TF_FilesystemPluginOps *ops = &info->ops[i];
    TF_SetFilesystemVersionMetadata(ops);
    ops->scheme = strdup(i ? "fixed" : "movable");
    ops->filesystem_ops = COPY(TF_FilesystemOps, .init = start, .cleanup = stop, .translate_name = without_scheme,
                               .new_random_access_file = open_reader, .new_writable_file = open_writer,
                               .create_dir = make_folder, .delete_dir = remove_folder, .delete_file = remove_file,
                               .rename_file = i ? NULL : move, .stat = describe, .get_children = list);
    ops->random_access_file_ops = COPY(TF_RandomAccessFileOps, drop_reader, read_range);
    ops->writable_file_ops = COPY(TF_WritableFileOps, .cleanup = drop_writer, .append = append);
  }
}
