// TF_TString, the element of a string tensor. Its layout is part of the ABI, and its heap blocks come from malloc, so
// that the library and its caller can each grow or free what the other made.
#ifndef TENSORFLOW_CORE_PLATFORM_CTSTRING_H_
#define TENSORFLOW_CORE_PLATFORM_CTSTRING_H_

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Tenon supports little-endian machines only"
#endif

// Each form begins with its size times four, plus one of these.
typedef enum TF_TString_Type {
  TF_TSTR_SMALL = 0,   // The text is in the cell.
  TF_TSTR_LARGE = 1,   // It is in a heap block that the cell owns.
  TF_TSTR_OFFSET = 2,  // It is at a distance from the cell.
  TF_TSTR_VIEW = 3,    // It is someone else's.
  TF_TSTR_TYPE_MASK = 3
} TF_TString_Type;

enum { TF_TString_SmallCapacity = 22 };

typedef struct TF_TString_Small { uint8_t size; char str[TF_TString_SmallCapacity + 1]; } TF_TString_Small;
typedef struct TF_TString_Large { size_t size, cap; char *ptr; } TF_TString_Large;
typedef struct TF_TString_Offset { uint32_t size, offset, count; } TF_TString_Offset;
typedef struct TF_TString_View { size_t size; const char *ptr; } TF_TString_View;
typedef struct TF_TString_Raw { uint8_t raw[24]; } TF_TString_Raw;

typedef struct TF_TString {
  union {
    TF_TString_Small smll;
    TF_TString_Large large;
    TF_TString_Offset offset;
    TF_TString_View view;
    TF_TString_Raw raw;
  } u;
} TF_TString;

// Makes an empty string of raw memory. Every other function needs a cell that has been through this.
static inline void TF_TString_Init(TF_TString *s) { memset(s, 0, sizeof *s); }

static inline TF_TString_Type TF_TString_GetType(const TF_TString *s) {
  return (TF_TString_Type)(s->u.smll.size & TF_TSTR_TYPE_MASK);
}

static inline size_t TF_TString_GetSize(const TF_TString *s) {
  TF_TString_Type form = TF_TString_GetType(s);
  return (form == TF_TSTR_SMALL ? s->u.smll.size : form == TF_TSTR_OFFSET ? s->u.offset.size : s->u.large.size) / 4;
}

// How long the text can get where it is: 0 if the cell doesn't own it.
static inline size_t TF_TString_GetCapacity(const TF_TString *s) {
  TF_TString_Type form = TF_TString_GetType(s);
  return form == TF_TSTR_SMALL ? (size_t)TF_TString_SmallCapacity : form == TF_TSTR_LARGE ? s->u.large.cap : 0;
}

// The text ends in a zero only if the cell owns it.
static inline const char *TF_TString_GetDataPointer(const TF_TString *s) {
  TF_TString_Type form = TF_TString_GetType(s);
  if (form == TF_TSTR_SMALL) return s->u.smll.str;
  if (form == TF_TSTR_OFFSET) return (const char *)s + s->u.offset.offset;
  return form == TF_TSTR_LARGE ? s->u.large.ptr : s->u.view.ptr;
}

// Frees the heap block, if there is one, and then leaves the string empty.
static inline void TF_TString_Dealloc(TF_TString *s) {
  if (TF_TString_GetType(s) != TF_TSTR_LARGE) return;
  free(s->u.large.ptr);
  TF_TString_Init(s);
}

// Replaces s with a string of its own that has a size, room for at least so much, and the first bytes of data.
static inline char *tenon_tstring_remake(TF_TString *s, size_t size, size_t room, const char *data, size_t kept) {
  TF_TString made;
  char *text = made.u.smll.str;
  TF_TString_Init(&made);
  if (room <= TF_TString_SmallCapacity) {
    made.u.smll.size = (uint8_t)(size * 4);
  } else {
    made.u.large.size = size * 4 + TF_TSTR_LARGE;
    made.u.large.cap = room | 15;
    text = made.u.large.ptr = (char *)malloc(made.u.large.cap + 1);
    if (!text) abort();
  }
  if (kept) memcpy(text, data, kept);
  text[size] = 0;
  TF_TString_Dealloc(s);
  *s = made;
  return (char *)TF_TString_GetDataPointer(s);
}

// Sets the size, and returns the text for writing. Added bytes are undefined.
static inline char *TF_TString_ResizeUninitialized(TF_TString *s, size_t size) {
  size_t old = TF_TString_GetSize(s);
  if (size <= TF_TString_SmallCapacity || size > TF_TString_GetCapacity(s)) {
    return tenon_tstring_remake(s, size, size, TF_TString_GetDataPointer(s), old < size ? old : size);
  }
  s->u.large.size = size * 4 + TF_TSTR_LARGE;
  s->u.large.ptr[size] = 0;
  return s->u.large.ptr;
}

static inline char *TF_TString_Resize(TF_TString *s, size_t size, char fill) {
  size_t i = TF_TString_GetSize(s);
  char *text = TF_TString_ResizeUninitialized(s, size);
  while (i < size) text[i++] = fill;
  return text;
}

// Copies text that the cell doesn't own.
static inline char *TF_TString_GetMutableDataPointer(TF_TString *s) {
  if (TF_TString_GetCapacity(s)) return (char *)TF_TString_GetDataPointer(s);
  return TF_TString_ResizeUninitialized(s, TF_TString_GetSize(s));
}

static inline void TF_TString_Reserve(TF_TString *s, size_t room) {
  size_t size = TF_TString_GetSize(s);
  if (room <= TF_TString_SmallCapacity || room <= TF_TString_GetCapacity(s)) return;
  tenon_tstring_remake(s, size, room < size ? size : room, TF_TString_GetDataPointer(s), size);
}

// Like TF_TString_Reserve, and at least doubles the room if it has to grow.
static inline void TF_TString_ReserveAmortized(TF_TString *s, size_t room) {
  size_t have = TF_TString_GetCapacity(s);
  if (room > have) TF_TString_Reserve(s, room < 2 * have ? 2 * have : room);
}

static inline void TF_TString_Copy(TF_TString *s, const char *data, size_t size) {
  tenon_tstring_remake(s, size, size, data, size);
}

// data must outlive the string.
static inline void TF_TString_AssignView(TF_TString *s, const char *data, size_t size) {
  TF_TString_Dealloc(s);
  s->u.view.ptr = data;
  s->u.view.size = size * 4 + TF_TSTR_VIEW;
}

// data must not be part of s.
static inline void TF_TString_AppendN(TF_TString *s, const char *data, size_t size) {
  size_t end = TF_TString_GetSize(s);
  if (size == 0) return;
  TF_TString_ReserveAmortized(s, end + size);
  memcpy(TF_TString_ResizeUninitialized(s, end + size) + end, data, size);
}

static inline void TF_TString_Append(TF_TString *s, const TF_TString *tail) {
  TF_TString_AppendN(s, TF_TString_GetDataPointer(tail), TF_TString_GetSize(tail));
}

// Copies text that from owns, and views any other.
static inline void TF_TString_Assign(TF_TString *to, const TF_TString *from) {
  if (to == from) return;
  (TF_TString_GetCapacity(from) ? TF_TString_Copy : TF_TString_AssignView)(to, TF_TString_GetDataPointer(from),
                                                                           TF_TString_GetSize(from));
}

// Like TF_TString_Assign, but a heap block changes hands, which leaves from empty.
static inline void TF_TString_Move(TF_TString *to, TF_TString *from) {
  if (to == from || TF_TString_GetType(from) != TF_TSTR_LARGE) {
    TF_TString_Assign(to, from);
    return;
  }
  TF_TString_Dealloc(to);
  *to = *from;
  TF_TString_Init(from);
}

#endif
