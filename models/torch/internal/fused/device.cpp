// What only a GPU needs: a stream, uploads that do not wait, and CUDA graphs.
//
// The program links only libtorch's CPU half, so that one build serves every machine.
// The CUDA half is reached through libtorch's interfaces for any accelerator, and its
// graph class, which has none in all the versions that we build against, by name.
#include "fused.h"
#include "handles.h"

#include <ATen/DeviceAccelerator.h>
#include <c10/core/DeviceGuard.h>
#include <c10/core/impl/VirtualGuardImpl.h>
#include <dlfcn.h>

namespace {

c10::Device gpu(int index) { return {at::kCUDA, c10::DeviceIndex(index)}; }

// Graph is an at::cuda::CUDAGraph, whose header needs the CUDA toolkit.
class Graph {
	alignas(64) char object[4096]; // several times what the class takes

	template <class Result = void, class... Arguments> Result call(const char *symbol, Arguments... arguments) {
		auto method = reinterpret_cast<Result (*)(void *, Arguments...)>(dlsym(RTLD_DEFAULT, symbol));
		TORCH_CHECK(method, "this libtorch lacks ", symbol, ": build reask with the version that its Makefile names");
		return method(object, arguments...);
	}

public:
	const int device;

	explicit Graph(int device) : device(device) { call("_ZN2at4cuda9CUDAGraphC1Eb", false); }
	~Graph() { call("_ZN2at4cuda9CUDAGraphD1Ev"); }

	void begin(c10::MempoolId_t pool) {
		const int other_threads_go_on = 1; // cudaStreamCaptureModeThreadLocal
		call("_ZN2at4cuda9CUDAGraph13capture_beginESt4pairIyyE21cudaStreamCaptureMode", pool, other_threads_go_on);
	}
	void end() { call("_ZN2at4cuda9CUDAGraph11capture_endEv"); }
	void replay() { call("_ZN2at4cuda9CUDAGraph6replayEv"); }
	c10::MempoolId_t pool() { return call<c10::MempoolId_t>("_ZN2at4cuda9CUDAGraph4poolEv"); }
};

// There is one graph at a time. It is kept until the next takes over its pool of
// memory, which would otherwise have to be allocated from the driver again.
Graph *graph = nullptr;
Graph *capturing = nullptr;

} // namespace

// cuDNN's attention gives gradients that are not numbers now and then, and plans anew for every shape.
void reask_avoid_cudnn() { at::globalContext().setSDPUseCuDNN(false); }

// Nothing can be captured on the default stream.
void reask_open_gpu(int index) {
	attempt([&] {
		at::globalContext().lazyInitDevice(at::kCUDA);
		c10::impl::VirtualGuardImpl cuda(at::kCUDA);
		cuda.setDevice(gpu(index));
		cuda.exchangeStream(cuda.getNewStream(gpu(index)));
	});
}

void reask_trim_gpu() {
	attempt([&] {
		delete std::exchange(graph, nullptr);
		at::getDeviceAllocator(at::kCUDA)->emptyCache();
	});
}

void *reask_upload(void *data, int64_t *shape, int dimensions, int dtype, int device) {
	return result([&] {
		Tensor given = at::from_blob(data, at::IntArrayRef(shape, dimensions), at::ScalarType(dtype));
		if (device < 0) return given.clone();
		// A copy from pinned memory is queued like any other operation. Weights are too large to pin.
		const size_t largest_pinned = 2 << 20;
		if (given.numel() == 0 || given.nbytes() > largest_pinned) return given.to(gpu(device));
		Tensor pinned = at::empty(given.sizes(), given.options().pinned_memory(true));
		memcpy(pinned.data_ptr(), data, given.nbytes());
		return pinned.to(gpu(device), pinned.scalar_type(), /*non_blocking=*/true);
	});
}

void reask_begin_capture(int index) {
	attempt([&] {
		c10::DeviceGuard guard(gpu(index));
		auto next = std::make_unique<Graph>(index);
		next->begin(graph && graph->device == index ? graph->pool() : c10::MempoolId_t{0, 0});
		capturing = next.release();
	});
}

void reask_end_capture() {
	attempt([&] {
		std::unique_ptr<Graph> next(std::exchange(capturing, nullptr));
		c10::DeviceGuard guard(gpu(next->device));
		next->end();
		delete std::exchange(graph, next.release());
	});
}

void reask_replay() {
	attempt([&] { graph->replay(); });
}
