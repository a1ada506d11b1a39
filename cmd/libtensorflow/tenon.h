// All that the library's own C and Go files include.
#ifndef TENON_H_
#define TENON_H_

#include "base.h"

// The private header of each area, in alphabetical order.
#include "eager.h"
#include "extension.h"
#include "graph.h"

#endif
