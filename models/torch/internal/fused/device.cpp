// What only a GPU needs. The program links only libtorch's CPU half, so that one
// build serves every machine, and all of this goes through that half's interfaces.
#include "fused.h"
#include "handles.h"

// cuDNN's attention gives gradients that are not numbers now and then, and plans anew for every shape.
void reask_avoid_cudnn() { at::globalContext().setSDPUseCuDNN(false); }

void *reask_upload(void *data, int64_t *shape, int dimensions, int dtype, int device) {
	return result([&] {
		Tensor given = at::from_blob(data, at::IntArrayRef(shape, dimensions), at::ScalarType(dtype));
		if (device < 0) return given.clone();
		const c10::Device gpu(at::kCUDA, device);
		// A copy from pinned memory is queued like any other operation. Weights are too large to pin.
		const size_t largest_pinned = 2 << 20;
		if (given.numel() == 0 || given.nbytes() > largest_pinned) return given.to(gpu);
		Tensor pinned = at::empty(given.sizes(), given.options().pinned_memory(true));
		memcpy(pinned.data_ptr(), data, given.nbytes());
		return pinned.to(gpu, pinned.scalar_type(), /*non_blocking=*/true);
	});
}
