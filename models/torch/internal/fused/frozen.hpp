// Products with a weight that is not trained, and of which only the packed copy is left.
#pragma once
#include "dispatch.h"

// Frozen is what reask_pack gave, or else panels for narrow.h or quads.h, which are of ints.
struct Frozen {
	Tensor packed, scales;
	int64_t in, out;

	bool narrow() const { return packed.dtype() == at::kInt; }
	Narrow panels() const { return {packed.data_ptr(), scales.defined() ? scales.data_ptr<float>() : nullptr, int(in), int(out), int(packed.size(1))}; }

	// copy runs a kernel between the panels and a plain matrix.
	void copy(void (*kernel)(const NarrowCopy *, int64_t, int64_t), const Tensor &plain) const {
		NarrowCopy c = {panels(), rows(plain)};
		parallel(packed.size(0), in * packed.size(2), [&](int64_t begin, int64_t end) { kernel(&c, begin, end); });
	}
};

inline bool uses_quads(const Tensor &scales) { return scales.defined() && level == REASK_AVX512_BF16; }

// steps_of is how many vectors a panel has. There are scales for int8, and none for bf16.
inline int64_t steps_of(int64_t in, const Tensor &scales) {
	if (uses_quads(scales)) return (in + QUAD_BLOCK - 1) / QUAD_BLOCK * QUAD_VECTORS;
	return scales.defined() ? (in + 1) / 2 : in;
}

inline Tensor pack_narrow(const Tensor &weight, const Tensor &scales) {
	TORCH_CHECK(has_kernels(weight) && (scales.defined() || weight.dtype() == at::kBFloat16), "this weight cannot be held narrow");
	const int64_t out = weight.size(0), in = weight.size(1), lanes = kernels().lanes;
	Frozen w = {at::empty({(out + 2 * lanes - 1) / (2 * lanes), steps_of(in, scales), lanes}, at::kInt), scales, in, out};
	w.copy(uses_quads(scales) ? reask_pack_quads : kernels().pack_narrow, weight.contiguous());
	return w.packed;
}

inline Tensor narrow_linear(Tensor x, const Frozen &w, const Tensor &bias) {
	const bool quads = uses_quads(w.scales), laid_out = w.packed.size(1) == steps_of(w.in, w.scales) && w.packed.size(2) == kernels().lanes;
	TORCH_CHECK((x.dtype() == at::kFloat || w.scales.defined()) && x.size(1) == w.in && laid_out, "the input is not for this weight");
	x = x.contiguous();
	Tensor out = at::empty({x.size(0), w.out}, x.options()), integers, scales;
	NarrowProduct p = {w.panels(), rows(x), rows(out), bias.defined() ? bias.data_ptr<float>() : nullptr, int(x.size(0))};
	p.stride = p.weight.steps; // of a row that the product reads, in four bytes
	if (w.scales.defined()) {
		const int64_t blocks = quads ? p.weight.steps / QUAD_VECTORS : 1;
		p.stride = (quads ? blocks * QUAD_BLOCK / 4 : p.weight.steps) + kernels().lanes;
		integers = at::empty({p.rows, p.stride}, at::kInt), scales = at::empty({p.rows, blocks});
		p.integers = integers.data_ptr<int32_t>(), p.scales = scales.data_ptr<float>();
		auto quantise = quads ? reask_quantise_quads : kernels().quantise;
		parallel(p.rows, w.in, [&](int64_t begin, int64_t end) { quantise(&p, begin, end); });
	}
	// A block of rows stays in a core's cache while the weight goes by. Blocks are of one size, as threads get as many each.
	const int64_t tile = 6, tiles = (p.rows + tile - 1) / tile, cached = std::max<int64_t>(6, (256 << 10) / (4 * tile * p.stride));
	const int64_t blocks = (tiles + cached - 1) / cached;
	if (blocks == 0) return out;
	p.block = (tiles + blocks - 1) / blocks * tile;
	auto product = quads ? reask_quad_product : kernels().narrow_product;
	parallel(blocks * w.packed.size(0), w.in * p.block, [&](int64_t begin, int64_t end) { product(&p, begin, end); });
	return out;
}

inline Tensor frozen_linear(const Tensor &x, const Frozen &w, const Tensor &bias) {
	return w.narrow() ? narrow_linear(x, w, bias) : packed_linear(x, w.packed, bias.defined() ? std::optional(bias) : std::nullopt);
}

// A backward pass keeps nothing of a frozen weight but its packed copy.
inline void keep_frozen(Context *context, const Frozen &w) {
	TORCH_CHECK(!w.scales.defined(), "int8 weights pass no gradient");
	context->saved_data["packed"] = w.packed, context->saved_data["in"] = w.in;
}

inline Tensor frozen_backward(Context *context, const Tensor &g) {
	Frozen w = {context->saved_data["packed"].toTensor(), {}, context->saved_data["in"].toInt(), g.size(1)};
	if (!w.narrow()) return product(g, w.packed.is_mkldnn() ? w.packed.to_dense() : w.packed);
	Tensor transposed = at::empty({w.in, w.out});
	w.copy(kernels().widen_narrow, transposed);
	return product(g, transposed.t());
}

// FrozenLinear has a gradient for its input alone, and so keeps nothing of that.
struct FrozenLinear : torch::autograd::Function<FrozenLinear> {
	static Tensor forward(Context *context, Tensor x, const std::pair<Frozen, Tensor> &operands) {
		keep_frozen(context, operands.first);
		return frozen_linear(x, operands.first, operands.second);
	}

	static Gradients backward(Context *context, Gradients grads) { return {frozen_backward(context, grads[0].contiguous()), {}}; }
};

// AdaptedLinear adds LoRA's scale·x·downᵀ·upᵀ. Its thin products accumulate into the frozen one's result, in
// both directions. As operations of their own, they would each write a whole activation, and then add it.
struct AdaptedLinear : torch::autograd::Function<AdaptedLinear> {
	static Tensor forward(Context *context, Tensor x, Tensor down, Tensor up, double scale, const std::pair<Frozen, Tensor> &operands) {
		keep_frozen(context, operands.first);
		down = down.to(x.dtype()), up = up.to(x.dtype());
		Tensor thin = at::mm(x, down.t()).mul_(scale); // [n, rank]
		context->save_for_backward({x, thin, down, up});
		context->saved_data["scale"] = scale;
		return frozen_linear(x, operands.first, operands.second).addmm_(thin, up.t());
	}

	static Gradients backward(Context *context, Gradients grads) {
		auto saved = context->get_saved_variables();
		Tensor x = saved[0], thin = saved[1], down = saved[2], up = saved[3], g = grads[0].contiguous();
		Tensor dthin = at::mm(g, up).mul_(context->saved_data["scale"].toDouble());
		Tensor dx = context->needs_input_grad(0) ? frozen_backward(context, g).addmm_(dthin, down) : Tensor();
		return {dx, at::mm(dthin.t(), x), at::mm(thin.t(), g).t(), {}, {}};
	}
};
