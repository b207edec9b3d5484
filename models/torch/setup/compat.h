// Lets gotch v0.9.1, generated for libtorch 2.1, compile unmodified against a
// current libtorch. Five of its calls were removed or changed since. reask uses
// none of them, so their names are redirected to functions that throw.
#pragma once
#include <torch/script.h>
#include <torch/torch.h>

namespace torch {
template <class Result, class... Args> Result reask_removed(Args &&...) {
  throw std::runtime_error("this gotch call does not exist in current libtorch");
}
} // namespace torch

#define REASK_PAIR std::tuple<torch::Tensor, torch::Tensor>
#define _cslt_sparse_mm(...) reask_removed<torch::Tensor>()
#define _scaled_mm(...) reask_removed<REASK_PAIR>()
#define _scaled_mm_out(...) reask_removed<REASK_PAIR>()
#define align_tensors(...) reask_removed<std::vector<torch::Tensor>>()
// A method, so it has to become another method.
#define align_as(...) add(torch::reask_removed<torch::Tensor>())
