// The kernels of llama.h on tensors, with their gradients.
#pragma once
#include "dispatch.h"

struct RMSNorm : torch::autograd::Function<RMSNorm> {
	static Tensor forward(Context *context, Tensor x, Tensor weight, double epsilon, at::ScalarType type) {
		context->save_for_backward({x, weight});
		context->saved_data["epsilon"] = epsilon;
		Tensor out = at::empty(x.sizes(), type);
		Norm n = {.x = rows(x), .weight = rows(weight.view({1, -1})), .out = rows(out), .columns = int(x.size(1)), .epsilon = float(epsilon)};
		parallel(x.size(0), n.columns, [&](int64_t begin, int64_t end) { kernels().rms_norm(&n, begin, end); });
		return out;
	}

	// With u = x / rms(x) and h = g ∘ weight, dx = (h - u·mean(h ∘ u)) / rms(x).
	static Gradients backward(Context *context, Gradients grads) {
		auto saved = context->get_saved_variables();
		Tensor x = saved[0].to(at::kFloat), weight = saved[1], g = grads[0].to(at::kFloat);
		Tensor scale = at::linalg_vector_norm(x, 2, 1, true).square_().div_(x.size(1)).add_(context->saved_data["epsilon"].toDouble()).rsqrt_();
		Tensor unit = x * scale, h = g * weight, along = (h * unit).mean(1, true);
		return {h.addcmul_(unit, along, -1).mul_(scale), weight.requires_grad() ? (g * unit).sum(0) : Tensor(), {}, {}};
	}
};

struct SwiGLU : torch::autograd::Function<SwiGLU> {
	static void run(Gated g, const Tensor &gate, const Tensor &up) {
		g.gate = rows(gate), g.up = rows(up), g.columns = gate.size(1);
		parallel(gate.size(0), g.columns, [&](int64_t begin, int64_t end) { kernels().swiglu(&g, begin, end); });
	}

	static Tensor forward(Context *context, Tensor gate, Tensor up) {
		context->save_for_backward({gate, up});
		Tensor out = at::empty(gate.sizes(), gate.options());
		run({.out = rows(out)}, gate, up);
		return out;
	}

	static Gradients backward(Context *context, Gradients grads) {
		auto saved = context->get_saved_variables();
		Tensor g = grads[0].contiguous(), dgate = at::empty(g.sizes(), g.options()), dup = at::empty_like(dgate);
		run({.out = rows(g), .dgate = rows(dgate), .dup = rows(dup)}, saved[0], saved[1]);
		return {dgate, dup};
	}
};

struct Rotate : torch::autograd::Function<Rotate> {
	static Tensor run(const Tensor &x, const Tensor &cos, const Tensor &sin, float sign) {
		Tensor out = at::empty(x.sizes(), x.options());
		Rotation r = {rows(x), rows(out), rows(cos), rows(sin), int(x.size(1)), int(cos.size(1)), sign};
		parallel(x.size(0), r.columns, [&](int64_t begin, int64_t end) { kernels().rotate(&r, begin, end); });
		return out;
	}

	static Tensor forward(Context *context, Tensor x, Tensor cos, Tensor sin) {
		context->save_for_backward({cos, sin});
		return run(x, cos, sin, 1);
	}

	static Gradients backward(Context *context, Gradients grads) {
		auto saved = context->get_saved_variables();
		return {run(grads[0].contiguous(), saved[0], saved[1], -1), {}, {}};
	}
};
