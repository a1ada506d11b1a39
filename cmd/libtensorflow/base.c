// Memory, statuses, buffers and strings.
#include <stdarg.h>
#include <stdio.h>

#include "tenon.h"

const char *TF_Version(void) { return "2.19.1"; }

static void *present(void *memory) {
  if (!memory) {
    fputs("libtensorflow: out of memory\n", stderr);
    abort();
  }
  return memory;
}

void *tenon_resize(void *memory, size_t size) { return present(realloc(memory, size ? size : 1)); }

void *tenon_allocate(size_t count, size_t size) {
  size_t total;
  if (__builtin_mul_overflow(count, size, &total)) return present(NULL);
  return present(calloc(total ? total : 1, 1));
}

char *tenon_copy_text(const char *text) { return present(strdup(text ? text : "")); }

TF_Status *TF_NewStatus(void) { return tenon_allocate(1, sizeof(TF_Status)); }

void TF_DeleteStatus(TF_Status *status) {
  tenon_succeed(status);
  free(status);
}

void tenon_set_status(TF_Status *status, TF_Code code, char *message) {
  if (!status || code == TF_OK) {
    free(message);
    message = NULL;
  }
  if (!status) return;
  while (status->payloads) {
    tenon_payload *payload = status->payloads;
    status->payloads = payload->next;
    free(payload->key);
    free(payload->value);
    free(payload);
  }
  free(status->message);
  status->code = code;
  status->message = message;
}

void tenon_fail(TF_Status *status, TF_Code code, const char *format, ...) {
  va_list args;
  va_start(args, format);
  size_t size = vsnprintf(NULL, 0, format, args) + 1;
  va_end(args);
  char *message = tenon_allocate(size, 1);
  va_start(args, format);
  vsnprintf(message, size, format, args);
  va_end(args);
  tenon_set_status(status, code, message);
}

void TF_SetStatus(TF_Status *status, TF_Code code, const char *message) {
  tenon_set_status(status, code, code == TF_OK ? NULL : tenon_copy_text(message));
}

TF_Code TF_GetCode(const TF_Status *status) { return status->code; }

const char *TF_Message(const TF_Status *status) { return status->message ? status->message : ""; }

void TF_SetPayload(TF_Status *status, const char *key, const char *value) {
  if (status->code == TF_OK || !key) return;
  tenon_payload **link = &status->payloads;
  while (*link && strcmp((*link)->key, key)) link = &(*link)->next;
  if (!*link) {
    *link = tenon_allocate(1, sizeof **link);
    (*link)->key = tenon_copy_text(key);
  }
  char *old = (*link)->value;
  (*link)->value = tenon_copy_text(value);
  free(old);
}

void TF_ForEachPayload(const TF_Status *status, TF_PayloadVisitor visitor, void *capture) {
  for (const tenon_payload *p = status->payloads; p; p = p->next) visitor(p->key, p->value, capture);
}

static void free_data(void *data, size_t length) { free(data); }

void tenon_fill_buffer(TF_Buffer *buffer, const void *data, size_t length) {
  void *copy = tenon_resize(NULL, length);
  if (length) memcpy(copy, data, length);
  *buffer = (TF_Buffer){copy, length, free_data};
}

TF_Buffer *TF_NewBuffer(void) { return tenon_allocate(1, sizeof(TF_Buffer)); }

TF_Buffer *TF_NewBufferFromString(const void *data, size_t length) {
  TF_Buffer *buffer = TF_NewBuffer();
  tenon_fill_buffer(buffer, data, length);
  return buffer;
}

void TF_DeleteBuffer(TF_Buffer *buffer) {
  if (buffer && buffer->data_deallocator) buffer->data_deallocator((void *)buffer->data, buffer->length);
  free(buffer);
}

TF_Buffer TF_GetBuffer(TF_Buffer *buffer) { return *buffer; }

void TF_StringInit(TF_TString *s) { TF_TString_Init(s); }
void TF_StringCopy(TF_TString *s, const char *data, size_t size) { TF_TString_Copy(s, data, size); }
void TF_StringAssignView(TF_TString *s, const char *data, size_t size) { TF_TString_AssignView(s, data, size); }
const char *TF_StringGetDataPointer(const TF_TString *s) { return TF_TString_GetDataPointer(s); }
TF_TString_Type TF_StringGetType(const TF_TString *s) { return TF_TString_GetType(s); }
size_t TF_StringGetSize(const TF_TString *s) { return TF_TString_GetSize(s); }
size_t TF_StringGetCapacity(const TF_TString *s) { return TF_TString_GetCapacity(s); }
void TF_StringDealloc(TF_TString *s) { TF_TString_Dealloc(s); }

void tenon_locate_strings(const TF_TString *cells, tenon_span *spans, size_t count) {
  for (size_t i = 0; i < count; i++) {
    spans[i] = (tenon_span){TF_TString_GetDataPointer(&cells[i]), TF_TString_GetSize(&cells[i])};
  }
}
