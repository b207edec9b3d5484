package torch

/*
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>

// These are in gotch's C++ but have no usable Go binding: two have none at all,
// and the one for GELU leaks its string argument on every call.
void at_manual_seed(int64_t);
void atg_gelu(void **out, void *self, char *approximate, int length);

static void *gelu(void *x, int approximate) {
	void *out = NULL;
	atg_gelu(&out, x, approximate ? "tanh" : "none", 4);
	return out;
}
*/
import "C"

import (
	"strings"
	"unsafe"

	"github.com/sugarme/gotch/libtch"
)

// check raises the error, if any, that the last libtorch call left on this thread.
func check() {
	message := libtch.GetAndResetLastErr()
	if message == nil {
		return
	}
	defer C.free(unsafe.Pointer(message))
	// The rest is a C++ stack trace.
	line, _, _ := strings.Cut(C.GoString((*C.char)(unsafe.Pointer(message))), "\n")
	Failf("%s", explain(line))
}

// explain gives libtorch's message, or for a lack of memory the remedy.
func explain(message string) string {
	const remedy = ": lower train.batch_tokens; then rloo.samples, candidates, decoding.beams or window_tokens"
	switch lower := strings.ToLower(message); {
	case strings.Contains(lower, "out of memory"), strings.Contains(lower, "cublas_status_alloc_failed"):
		return "the GPU is out of memory" + remedy
	case strings.Contains(lower, "can't allocate memory"):
		return "the machine is out of memory" + remedy
	}
	return "libtorch: " + message
}

// Seed restarts libtorch's one generator, from which only dropout draws.
func Seed(seed uint64) {
	C.at_manual_seed(C.int64_t(seed >> 1))
	check()
}

// GELU is the Gaussian error linear unit, exact or with GPT-2's tanh approximation.
func (t *Tensor) GELU(approximate bool) *Tensor {
	return result(func(out *handle) { *out = handle(C.gelu(unsafe.Pointer(t.handle()), C.int(flag(approximate)))) })
}

// Trim hands freed native memory back to the system.
func Trim() { C.malloc_trim(0) }
