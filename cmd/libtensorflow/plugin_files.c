// Calls the file system of a plugin.
#include "tenon.h"

// Returns whether the plugin has a call, and otherwise says so in the status.
static bool offers(const void *call, const char *name, TF_Status *status) {
  if (!call) tenon_fail(status, TF_UNIMPLEMENTED, "the plugin's file system has no %s", name);
  return call != NULL;
}
#define OFFERS(table, call) offers((const void *)fs->table.call, #call, status)

// A plugin that was built with another version of the header may have a shorter or a longer table.
static void copy_table(void *to, size_t room, const void *from, size_t size) {
  if (from) memcpy(to, from, size < room ? size : room);
}

tenon_file_system *tenon_fs_start(const TF_FilesystemPluginInfo *info, size_t index, TF_Status *status) {
  const TF_FilesystemPluginOps *given = &info->ops[index];
  if (given->filesystem_ops_abi != TF_FILESYSTEM_OPS_ABI ||
      (given->random_access_file_ops && given->random_access_file_ops_abi != TF_RANDOM_ACCESS_FILE_OPS_ABI) ||
      (given->writable_file_ops && given->writable_file_ops_abi != TF_WRITABLE_FILE_OPS_ABI)) {
    return tenon_fail(status, TF_FAILED_PRECONDITION, "it was built for another ABI"), NULL;
  }
  tenon_file_system *fs = tenon_allocate(1, sizeof *fs);
  fs->release = info->plugin_memory_free;
  copy_table(&fs->ops, sizeof fs->ops, given->filesystem_ops, given->filesystem_ops_size);
  copy_table(&fs->reading, sizeof fs->reading, given->random_access_file_ops, given->random_access_file_ops_size);
  copy_table(&fs->writing, sizeof fs->writing, given->writable_file_ops, given->writable_file_ops_size);
  if (!given->scheme || !fs->ops.init || !fs->ops.cleanup) {
    tenon_fail(status, TF_FAILED_PRECONDITION, "a file system needs a scheme, init and cleanup");
  } else if ((fs->ops.new_random_access_file && !fs->reading.cleanup) ||
             (fs->ops.new_writable_file && !fs->writing.cleanup)) {
    tenon_fail(status, TF_FAILED_PRECONDITION, "each kind of file that it opens needs a table with cleanup");
  } else {
    fs->ops.init(&fs->self, status);
  }
  if (status->code == TF_OK) return fs;
  free(fs);
  return NULL;
}

void tenon_fs_stop(tenon_file_system *fs) {
  fs->ops.cleanup(&fs->self);
  free(fs);
}

void tenon_fs_free_info(TF_FilesystemPluginInfo *info) {
  for (size_t i = 0; i < info->num_schemes; i++) {
    TF_FilesystemPluginOps *given = &info->ops[i];
    void *parts[] = {given->scheme, given->filesystem_ops, given->random_access_file_ops, given->writable_file_ops,
                     given->read_only_memory_region_ops};
    for (size_t j = 0; j < sizeof parts / sizeof *parts; j++) {
      if (parts[j]) info->plugin_memory_free(parts[j]);
    }
  }
  if (info->ops) info->plugin_memory_free(info->ops);
}

// Returns the plugin's name for a URL, for the caller to free.
static char *path_of(tenon_file_system *fs, const char *url) {
  if (!fs->ops.translate_name) {
    const char *path = strchr(strstr(url, "://") + 3, '/');
    return tenon_copy_text(path ? path : "/");
  }
  char *theirs = fs->ops.translate_name(&fs->self, url), *path = tenon_copy_text(theirs);
  if (theirs) fs->release(theirs);
  return path;
}

void tenon_fs_apply(tenon_file_system *fs, tenon_fs_change change, const char *url, TF_Status *status) {
  char *path = path_of(fs, url);
  if (change == TENON_MAKE_FOLDER && OFFERS(ops, create_dir)) fs->ops.create_dir(&fs->self, path, status);
  if (change == TENON_REMOVE_FOLDER && OFFERS(ops, delete_dir)) fs->ops.delete_dir(&fs->self, path, status);
  if (change == TENON_REMOVE_FILE && OFFERS(ops, delete_file)) fs->ops.delete_file(&fs->self, path, status);
  free(path);
}

void tenon_fs_transfer(tenon_file_system *fs, bool move, const char *from, const char *to, TF_Status *status) {
  char *source = path_of(fs, from), *target = path_of(fs, to);
  if (move && OFFERS(ops, rename_file)) fs->ops.rename_file(&fs->self, source, target, status);
  if (!move && OFFERS(ops, copy_file)) fs->ops.copy_file(&fs->self, source, target, status);
  free(source);
  free(target);
}

TF_FileStatistics tenon_fs_stat(tenon_file_system *fs, const char *url, TF_Status *status) {
  TF_FileStatistics found = {0};
  char *path = path_of(fs, url);
  if (!fs->ops.stat && fs->ops.get_file_size) {
    // A file may be an error to is_directory, and get_file_size reports any real one.
    found.is_directory = fs->ops.is_directory && fs->ops.is_directory(&fs->self, path, status);
    tenon_succeed(status);
    if (!found.is_directory) found.length = fs->ops.get_file_size(&fs->self, path, status);
  } else if (OFFERS(ops, stat)) {
    fs->ops.stat(&fs->self, path, &found, status);
  }
  free(path);
  return found;
}

TF_StringStream *tenon_fs_list(tenon_file_system *fs, const char *url, TF_Status *status) {
  if (!OFFERS(ops, get_children)) return NULL;
  char *path = path_of(fs, url), **theirs = NULL;
  int count = fs->ops.get_children(&fs->self, path, &theirs, status);
  free(path);
  if (status->code != TF_OK) return NULL;
  TF_StringStream *names = tenon_allocate(1, sizeof *names);
  names->count = theirs && count > 0 ? count : 0;
  names->texts = tenon_allocate(names->count, sizeof *names->texts);
  for (size_t i = 0; i < names->count; i++) {
    names->texts[i] = tenon_copy_text(theirs[i]);
    fs->release(theirs[i]);
  }
  if (theirs) fs->release(theirs);
  return names;
}

// Frees the path, and the file too if it couldn't be opened.
static void *opened(void *file, char *path, TF_Status *status) {
  free(path);
  if (status->code == TF_OK) return file;
  free(file);
  return NULL;
}

TF_RandomAccessFile *tenon_fs_open(tenon_file_system *fs, const char *url, TF_Status *status) {
  if (!OFFERS(ops, new_random_access_file) || !OFFERS(reading, read)) return NULL;
  TF_RandomAccessFile *file = tenon_allocate(1, sizeof *file);
  char *path = path_of(fs, url);
  fs->ops.new_random_access_file(&fs->self, path, file, status);
  return opened(file, path, status);
}

int64_t tenon_fs_read(tenon_file_system *fs, TF_RandomAccessFile *file, uint64_t offset, size_t length, void *to,
                      TF_Status *status) {
  return fs->reading.read(file, offset, length, to, status);
}

void tenon_fs_close_reader(tenon_file_system *fs, TF_RandomAccessFile *file) {
  fs->reading.cleanup(file);
  free(file);
}

TF_WritableFile *tenon_fs_create(tenon_file_system *fs, const char *url, TF_Status *status) {
  if (!OFFERS(ops, new_writable_file) || !OFFERS(writing, append)) return NULL;
  TF_WritableFile *file = tenon_allocate(1, sizeof *file);
  char *path = path_of(fs, url);
  fs->ops.new_writable_file(&fs->self, path, file, status);
  return opened(file, path, status);
}

void tenon_fs_append(tenon_file_system *fs, TF_WritableFile *file, const void *data, size_t length, TF_Status *status) {
  fs->writing.append(file, data, length, status);
}

void tenon_fs_close_writer(tenon_file_system *fs, TF_WritableFile *file, TF_Status *status) {
  if (fs->writing.close) fs->writing.close(file, status);
  fs->writing.cleanup(file);
  free(file);
}
