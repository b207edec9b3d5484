// Operations on tensors. Those with a kernel use libtorch's own on a GPU, and on a CPU without AVX2.
#include "dispatch.h"
#include "frozen.hpp"
#include "llama.hpp"

#include <ATen/Version.h>
#include <torch/version.h>

namespace {

// with_scratch is parallel, and gives each thread its scratch.
void with_scratch(int64_t tasks, int64_t elements_each, int64_t floats, auto kernel, const auto &arguments) {
	Tensor scratch = at::empty({at::get_num_threads(), (floats + 15) / 16 * 16});
	std::atomic<int64_t> taken;
	parallel(tasks, elements_each, [&](int64_t begin, int64_t end) {
		kernel(&arguments, begin, end, scratch.data_ptr<float>() + scratch.stride(0) * taken++);
	});
}

// Seeds come from libtorch's generator, so that torch.Seed governs all dropout.
int64_t draw_seed() { return at::empty({}, at::kLong).random_().item<int64_t>(); }

// Operands are the tensors of a Linear that autograd must not take for its inputs.
struct Operands {
	Tensor packed;
	std::optional<Tensor> bias, sum;
	bool reuse;
};

struct Linear : torch::autograd::Function<Linear> {
	static Tensor forward(Context *context, Tensor x, Tensor weight, std::optional<Tensor> bias, const Operands &given) {
		context->save_for_backward({x, given.reuse ? given.packed : weight});
		context->saved_data["sum"] = given.sum;
		context->saved_data["biased"] = bias.has_value();
		return packed_linear(x, given.packed, given.bias);
	}

	static Gradients backward(Context *context, Gradients grads) {
		auto saved = context->get_saved_variables();
		Tensor x = saved[0], matrix = saved[1], g = grads[0].contiguous();
		Tensor bias = context->saved_data["biased"].toBool() ? g.sum(0, false, g.is_cpu() ? g.scalar_type() : at::kFloat) : Tensor();
		Tensor dx = product(g, matrix.to(x.dtype()));
		if (context->saved_data["sum"].isNone()) return {dx, product(g.t(), x), bias, {}};
		// A CPU goes in slices, so that a vocabulary's gradient is not held twice when memory is at its peak.
		Tensor sum = context->saved_data["sum"].toTensor();
		const int64_t slice = sum.is_cpu() ? 4096 : sum.size(0);
		for (int64_t row = 0; row < sum.size(0); row += slice) sum.slice(0, row, row + slice).add_(product(g.slice(1, row, row + slice).t(), x));
		return {dx, {}, bias, {}};
	}
};

Tensor map(void (*kernel)(const Map *, int64_t, int64_t), Map m, Tensor x, Tensor grad = {}) {
	auto flat = [](const Tensor &t) { return t.reshape({-1, t.size(-1)}).contiguous(); };
	Tensor out = at::empty(x.sizes(), x.options());
	m.x = rows(x = flat(x)), m.out = rows(flat(out)), m.columns = x.size(1);
	if (grad.defined()) m.grad = rows(grad = flat(grad));
	parallel(x.size(0), m.columns, [&](int64_t begin, int64_t end) { kernel(&m, begin, end); });
	return out;
}

struct GELU : torch::autograd::Function<GELU> {
	static Tensor forward(Context *context, Tensor x, bool approximate) {
		context->save_for_backward({x});
		context->saved_data["approximate"] = approximate;
		return map(kernels().gelu, {.approximate = approximate}, x);
	}

	static Gradients backward(Context *context, Gradients grads) {
		return {map(kernels().gelu, {.approximate = context->saved_data["approximate"].toBool()}, context->get_saved_variables()[0], grads[0]), {}};
	}
};

void remember(Context *context, double p) { context->saved_data["p"] = p, context->saved_data["seed"] = p > 0 ? draw_seed() : 0; }
Dropout dropout_of(Context *context) { return {float(context->saved_data["p"].toDouble()), uint64_t(context->saved_data["seed"].toInt())}; }

struct Drop : torch::autograd::Function<Drop> {
	static Tensor forward(Context *context, Tensor x, double p) {
		remember(context, p);
		return map(kernels().dropout, {.dropout = dropout_of(context)}, x);
	}

	static Gradients backward(Context *context, Gradients grads) { return {map(kernels().dropout, {.dropout = dropout_of(context)}, grads[0]), {}}; }
};

// run_attention completes the arguments from the inputs: q, k, v, starts and ends.
void run_attention(auto kernel, Attention a, const Gradients &in) {
	a.q = rows(in[0]), a.k = rows(in[1]), a.v = rows(in[2]);
	a.d = in[0].size(1) / a.heads, a.groups = in[3].numel() - 1;
	a.starts = in[3].data_ptr<int64_t>(), a.ends = in[4].defined() ? in[4].data_ptr<int64_t>() : nullptr;
	a.pairs = a.q.bf16 && level == REASK_AVX512_BF16;
	a.sharing = in[0].size(1) / in[1].size(1), a.unasked = in[1].size(0) - in[0].size(0);
	TORCH_CHECK(a.starts[a.groups] == in[1].size(0) && in[2].sizes() == in[1].sizes(), "the groups are not of these tokens");
	TORCH_CHECK(a.sharing * in[1].size(1) == in[0].size(1) && a.heads % a.sharing == 0, "the heads do not share these keys evenly");
	TORCH_CHECK(a.unasked == 0 || (a.unasked > 0 && a.groups == 1), "only one group's first tokens may lack queries");
	TORCH_CHECK(!a.dq.data || in[0].sizes() == in[1].sizes(), "a gradient needs a query for every key");
	int64_t longest = 0;
	for (int i = 0; i < a.groups; i++) longest = std::max(longest, a.starts[i + 1] - a.starts[i]);
	TORCH_CHECK(!a.bias || longest <= a.reach + 1, "the bias does not reach across a group");
	with_scratch(a.heads * a.groups, longest * longest, kernels().attention_scratch(longest, a.d), kernel, a);
}

struct Attend : torch::autograd::Function<Attend> {
	static void run(Context *context, auto kernel, Attention a, const Gradients &in) {
		a.heads = context->saved_data["heads"].toInt(), a.dropout = dropout_of(context);
		run_attention(kernel, a, in);
	}

	static Tensor forward(Context *context, Tensor q, Tensor k, Tensor v, int64_t heads, Tensor starts, std::optional<Tensor> ends, double p) {
		Gradients in = {q, k, v, starts, ends.value_or(Tensor())};
		context->save_for_backward(in);
		context->saved_data["heads"] = heads;
		remember(context, p);
		Tensor out = at::empty(q.sizes(), q.options());
		run(context, kernels().attend, {.out = rows(out)}, in);
		return out;
	}

	static Gradients backward(Context *context, Gradients grads) {
		Tensor g = grads[0].contiguous(), dq = at::empty_like(g), dk = at::empty_like(g), dv = at::empty_like(g);
		run(context, kernels().attend_backward, {.out = rows(g), .dq = rows(dq), .dk = rows(dk), .dv = rows(dv)}, context->get_saved_variables());
		return {dq, dk, dv, {}, {}, {}, {}};
	}
};

std::vector<Tensor> tensors(void **handles, int count) {
	std::vector<Tensor> all;
	for (int i = 0; i < count; i++) all.push_back(tensor(handles[i]));
	return all;
}

// flat is a vector of a tensor's elements as they lie in memory.
Tensor flat(const Tensor &t) {
	TORCH_CHECK(t.is_non_overlapping_and_dense(), "a parameter has gaps");
	return t.as_strided({t.numel()}, {1});
}

} // namespace

uint64_t reask_built_version() {
	return uint64_t{TORCH_VERSION_MAJOR} << 56 | uint64_t{TORCH_VERSION_MINOR} << 48 | uint64_t{TORCH_VERSION_PATCH} << 40;
}

// Asking libtorch lets ATEN_CPU_CAPABILITY hold these kernels back along with its own.
int reask_best_kernels() {
	std::string capability = at::get_cpu_capability();
	if (capability == "AVX512") return __builtin_cpu_supports("avx512bf16") ? REASK_AVX512_BF16 : REASK_AVX512;
	return capability == "AVX2" ? REASK_AVX2 : REASK_PLAIN;
}

void reask_use_kernels(int chosen) { level = chosen; }

void *reask_pack(void *handle) {
	return result([&] {
		Tensor weight = tensor(handle).detach();
		const int64_t usual_rows = 256;
		return suits_onednn(weight) ? call("mkldnn::_reorder_linear_weight", {weight, usual_rows}) : weight;
	});
}

void *reask_linear(void *x, void *packed, void *bias) {
	return result([&] { return packed_linear(tensor(x), tensor(packed), optional(bias)); });
}

void *reask_trained_linear(void *x, void *packed, void *packed_bias, void *weight, void *bias, void *sum, int reuse) {
	return result([&] {
		Operands given = {tensor(packed), optional(packed_bias), optional(sum), bool(reuse)};
		return Linear::apply(tensor(x), tensor(weight), optional(bias), given);
	});
}

void *reask_pack_narrow(void *weight, void *scales) {
	return result([&] { return pack_narrow(tensor(weight).detach(), tensor(scales)); });
}

void *reask_frozen_linear(void *handle, void *packed, void *scales, int in, int out, void *bias) {
	return result([&] {
		Tensor x = tensor(handle);
		Frozen w = {tensor(packed), tensor(scales), in, out};
		if (at::GradMode::is_enabled() && x.requires_grad()) return FrozenLinear::apply(x, std::pair(w, tensor(bias)));
		return frozen_linear(x, w, tensor(bias));
	});
}

void *reask_adapted_linear(void *x, void *packed, int in, int out, void *bias, void *down, void *up, double scale) {
	return result([&] {
		Frozen w = {tensor(packed), {}, in, out};
		return AdaptedLinear::apply(tensor(x), tensor(down), tensor(up), scale, std::pair(w, tensor(bias)));
	});
}

void *reask_clone(void *x) {
	return result([&] { return tensor(x).clone(at::MemoryFormat::Contiguous); });
}

void reask_split(void *x, int count, void **parts) {
	attempt([&] {
		for (const Tensor &part : tensor(x).chunk(count, -1)) *parts++ = new Tensor(part);
	});
}

void *reask_add_lowered(void *first, void *second) {
	return result([&] {
		Tensor x = tensor(first), y = tensor(second);
		if (!has_kernels(x) || at::GradMode::is_enabled()) return x + y;
		TORCH_CHECK(x.dtype() == at::kFloat && x.size(0) == y.size(0) && (x.size(1) == y.size(1) || x.size(1) == 1), "the terms of a sum differ in shape");
		Tensor out = at::empty(y.sizes(), at::kFloat);
		Sum s = {rows(x), rows(y), rows(out), int(y.size(1)), x.size(1) == 1};
		parallel(y.size(0), s.columns, [&](int64_t begin, int64_t end) { kernels().add(&s, begin, end); });
		return out;
	});
}

void *reask_rms_norm(void *handle, void *gain, double epsilon, int dtype) {
	return result([&] {
		Tensor x = tensor(handle), weight = tensor(gain);
		const auto type = at::ScalarType(dtype);
		if (!has_kernels(x)) return at::rms_norm(x, weight.sizes(), weight, epsilon).to(type);
		return RMSNorm::apply(x.reshape({-1, weight.numel()}), weight, epsilon, type).view(x.sizes());
	});
}

void *reask_swiglu(void *gates, void *ups) {
	return result([&] {
		Tensor gate = tensor(gates), up = tensor(ups);
		TORCH_CHECK(gate.sizes() == up.sizes(), "the factors of a gate differ in shape");
		return has_kernels(gate) ? SwiGLU::apply(gate, up) : at::silu(gate) * up;
	});
}

void *reask_rotate(void *handle, void *cosines, void *sines) {
	return result([&] {
		Tensor x = tensor(handle), cos = tensor(cosines), sin = tensor(sines);
		TORCH_CHECK(cos.size(0) == x.size(0) && x.size(1) % (2 * cos.size(1)) == 0, "the angles are not of these heads");
		if (has_kernels(x)) return Rotate::apply(x, cos, sin);
		auto halves = x.unflatten(1, {-1, 2, cos.size(1)}).unbind(2);
		cos = cos.unsqueeze(1), sin = sin.unsqueeze(1);
		return at::cat({halves[0] * cos - halves[1] * sin, halves[1] * cos + halves[0] * sin}, 2).flatten(1).to(x.dtype());
	});
}

void *reask_gelu(void *handle, int approximate) {
	return result([&] {
		Tensor x = tensor(handle);
		return has_kernels(x) ? GELU::apply(x, bool(approximate)) : at::gelu(x, approximate ? "tanh" : "none");
	});
}

void *reask_dropout(void *handle, double p) {
	return result([&] {
		Tensor x = tensor(handle);
		return has_kernels(x) ? Drop::apply(x, p) : at::dropout(x, p, true);
	});
}

void *reask_norm_of_sum(void *first, void *second, void *gain, void *shift, double epsilon) {
	return result([&] {
		Tensor x = tensor(first), y = tensor(second), weight = tensor(gain), bias = tensor(shift);
		if (!has_kernels(x) || at::GradMode::is_enabled()) return at::layer_norm(x + y, weight.sizes(), weight, bias, epsilon);
		TORCH_CHECK(x.sizes() == y.sizes() && x.size(1) == weight.numel(), "the terms of a sum differ in shape");
		Tensor out = at::empty(x.sizes(), at::kFloat);
		Norm n = {rows(x), rows(y), rows(weight.view({1, -1})), rows(bias.view({1, -1})), rows(out), int(x.size(1)), float(epsilon)};
		parallel(x.size(0), n.columns, [&](int64_t begin, int64_t end) { kernels().norm_of_sum(&n, begin, end); });
		return out;
	});
}

void *reask_attend(void *q, void *k, void *v, int heads, void *starts, void *ends, double dropout) {
	return result([&] { return Attend::apply(tensor(q), tensor(k), tensor(v), int64_t(heads), tensor(starts), optional(ends), dropout); });
}

void *reask_attend_biased(void *q, void *k, void *v, void *starts, void *by_offset) {
	return result([&] {
		Tensor bias = tensor(by_offset).contiguous(), out = at::empty(tensor(q).sizes(), tensor(q).options());
		Attention a = {.out = rows(out), .heads = int(bias.size(0)), .bias = bias.data_ptr<float>(), .reach = int(bias.size(1) / 2)};
		run_attention(kernels().attend, a, {tensor(q), tensor(k), tensor(v), tensor(starts), {}});
		return out;
	});
}

void *reask_attention(void *q, void *k, void *v, void *mask, int causal, double dropout) {
	return result([&] { return at::scaled_dot_product_attention(tensor(q), tensor(k), tensor(v), optional(mask), dropout, causal); });
}

void *reask_flash_attention(void *q, void *k, void *v, int heads, void *first_tokens, int longest, int causal, double dropout) {
	return result([&] {
		auto split = [&](void *x) { return tensor(x).unflatten(1, {heads, -1}); };
		Tensor starts = tensor(first_tokens);
		return std::get<0>(at::_flash_attention_forward(split(q), split(k), split(v), starts, starts, longest, longest, dropout, causal, false)).flatten(1);
	});
}

void *reask_attend_cached(void *queries, void *cache, int heads, void *listed, void *added) {
	return result([&] {
		Tensor q = tensor(queries), slots = tensor(listed).contiguous(), out = at::empty(q.sizes(), q.options());
		CachedAttention r = {rows(q), rows(out), rows(tensor(cache)), heads, int(q.size(1) / heads), int(slots.size(1))};
		r.sharing = 2 * q.size(1) / tensor(cache).size(1), r.slots = slots.data_ptr<int64_t>();
		Tensor bias = added ? tensor(added).contiguous() : Tensor();
		TORCH_CHECK(!added || bias.numel() == slots.numel() * heads, "the bias is not of these slots");
		r.bias = added ? bias.data_ptr<float>() : nullptr;
		with_scratch(q.size(0), r.keys * q.size(1), kernels().attend_cached_scratch(&r), kernels().attend_cached, r);
		return out;
	});
}

void *reask_top(void *handle, int k) {
	return result([&] {
		Tensor x = tensor(handle).detach().contiguous();
		if (!has_kernels(x) || x.dim() != 2 || k < 1 || k > TOP_LIMIT || k > x.size(1)) return std::get<1>(at::topk(x, k));
		Tensor indices = at::empty({x.size(0), k}, at::kLong);
		Top t = {rows(x), int(x.size(1)), k, indices.data_ptr<int64_t>()};
		parallel(x.size(0), t.columns, [&](int64_t begin, int64_t end) { kernels().top(&t, begin, end); });
		return indices;
	});
}

void *reask_search(void *sorted, void *goals) {
	return result([&] { return at::searchsorted(tensor(sorted), tensor(goals)).clamp_max(tensor(sorted).size(-1) - 1); });
}

void *reask_sum_of_squares(void **handles, int count) {
	return result([&] {
		std::vector<Tensor> all = tensors(handles, count);
		if (!all[0].is_cpu()) return at::stack(at::_foreach_norm(all, 2)).square().sum();
		// A CPU's norm adds up one element after another, which is slow and loses digits.
		for (Tensor &t : all) t = at::dot(flat(t), flat(t));
		return at::stack(all).sum();
	});
}

void reask_zero(void **handles, int count) {
	attempt([&] { at::_foreach_zero_(tensors(handles, count)); });
}

// Each parameter has four tensors: its value, its gradient and the two moving averages.
void reask_adamw(void **handles, int count, int step, double rate, double beta1, double beta2, double decay, double epsilon, double clip) {
	attempt([&] {
		std::vector<Tensor> lists[4];
		for (int i = 0; i < count; i++) {
			Tensor t = tensor(handles[i]);
			lists[i % 4].push_back(t.is_contiguous() ? t : flat(t));
			TORCH_CHECK(t.is_contiguous() == tensor(handles[i - i % 4]).is_contiguous(), "a parameter's tensors are laid out differently");
		}
		auto number = [&](double x) { return at::full({}, x, lists[0][0].options()); };
		at::_fused_adamw_(lists[0], lists[1], lists[2], lists[3], {}, std::vector(lists[0].size(), number(step)), rate, beta1, beta2, decay,
			epsilon, false, false, clip < 1 ? std::optional(number(1 / clip)) : std::nullopt, {});
	});
}
