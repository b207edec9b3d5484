// Between gotch's handles and libtorch's tensors.
#pragma once
#include <torch/torch.h>

extern thread_local char *torch_last_err; // gotch's

using at::Tensor;

inline Tensor tensor(void *handle) { return handle ? *static_cast<Tensor *>(handle) : Tensor(); }
inline std::optional<Tensor> optional(void *handle) { return handle ? std::optional(tensor(handle)) : std::nullopt; }

// attempt leaves an error where gotch leaves its own.
void attempt(auto &&work) {
	try {
		work();
	} catch (const std::exception &e) {
		torch_last_err = strdup(e.what());
	}
}

// result gives a new handle, or leaves the error.
void *result(auto &&compute) {
	Tensor *out = nullptr;
	attempt([&] { out = new Tensor(compute()); });
	return out;
}
