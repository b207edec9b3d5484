"""PPO's loss the usual way, on a padded rectangle with masks, for networks.py.

The Go code packs its tokens and has no masks, so the two share only the formulas:
Schulman et al. 2017, with the rewards and the whitening of Ziegler et al. 2019.
"""

from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from sketch import sketch_gradients
from torch import Tensor
from transformers import GPT2LMHeadModel


class Policy:
    """A GPT-2 with the value head of its folder, if there is one."""

    def __init__(self, folder: str) -> None:
        self.model: Any = GPT2LMHeadModel.from_pretrained(folder)
        self.model.eval()
        heads = Path(folder) / "heads.safetensors"
        self.head = {name: t.requires_grad_() for name, t in load_file(heads).items()} if heads.exists() else {}

    def run(self, ids: Tensor, real: Tensor, width: int, temperature: float) -> tuple[Tensor, Tensor, Tensor]:
        """Gives log-probabilities, values and entropies of the last width columns."""
        positions = (real.cumsum(1) - 1).clamp(min=0)
        out = self.model(ids, attention_mask=real, position_ids=positions, output_hidden_states=True)
        distribution = torch.distributions.Categorical(logits=out.logits[:, -width - 1 : -1] / temperature)
        log_probs = distribution.log_prob(ids[:, -width:])
        values = torch.zeros_like(log_probs)
        if self.head:
            states = out.hidden_states[-1][:, -width - 1 : -1]
            values = states @ self.head["reask.value.weight"][0] + self.head["reask.value.bias"]
        return log_probs, values, distribution.entropy()


def ppo(
    policies: list[str],
    reference: str,
    prompts: list[list[int]],
    responses: list[list[int]],
    scores: list[float],
    settings: dict[str, float],
) -> dict[str, Any]:
    """Gives the loss and gradient of each policy, on responses that the first one wrote."""
    # Prompts are padded on the left and responses on the right, with the end token.
    start, width = max(map(len, prompts)), max(map(len, responses))
    frozen = Policy(reference)
    ids = torch.full((len(prompts), start + width), frozen.model.config.eos_token_id)
    real = torch.zeros_like(ids)
    for row, (prompt, response) in enumerate(zip(prompts, responses, strict=True)):
        ids[row, start - len(prompt) : start + len(response)] = torch.tensor(prompt + response)
        real[row, start - len(prompt) : start + len(response)] = 1
    mask = real[:, start:].float()
    batch = (ids, real, width, settings["temperature"])

    def mean(x: Tensor) -> Tensor:
        return (x * mask).sum() / mask.sum()

    with torch.no_grad():
        old_log_probs, old_values, entropy = Policy(policies[0]).run(*batch)
        kl = (old_log_probs - frozen.run(*batch)[0]) * mask
    old_values = old_values * mask
    rewards = -settings["beta"] * kl
    for row, response in enumerate(responses):
        rewards[row, len(response) - 1] += scores[row]

    # The advantage as its definition has it: a discounted sum of later residuals.
    next_values = torch.cat([old_values[:, 1:], torch.zeros(len(prompts), 1)], dim=1)
    residuals = (rewards + settings["gamma"] * next_values - old_values) * mask
    advantages = torch.zeros_like(residuals)
    for t in range(width):
        for later in range(t, width):
            advantages[:, t] += (settings["gamma"] * settings["lambda"]) ** (later - t) * residuals[:, later]
    returns = advantages + old_values
    advantages = advantages - mean(advantages)
    advantages = advantages * torch.rsqrt(mean(advantages**2) + 1e-8)

    passes = []
    for folder in policies:
        policy = Policy(folder)
        log_probs, values, _ = policy.run(*batch)
        ratio = ((log_probs - old_log_probs) * mask).exp()
        plain = ratio * advantages
        clipped = ratio.clamp(1 - settings["clip_ratio"], 1 + settings["clip_ratio"]) * advantages
        policy_loss = -mean(torch.minimum(plain, clipped))

        near = values.clamp(old_values - settings["clip_value"], old_values + settings["clip_value"])
        error, near_error = (values - returns) ** 2, (near - returns) ** 2
        value_loss = mean(torch.maximum(error, near_error)) / 2

        loss = policy_loss + settings["value_weight"] * value_loss
        loss.backward()
        acting = {
            "high ratio": (clipped < plain) & (ratio > 1),
            "low ratio": (clipped < plain) & (ratio < 1),
            "value": near_error > error,
        }
        passes.append(
            {
                "losses": [loss.item(), policy_loss.item(), value_loss.item()],
                "clipped": {name: mean(where).item() for name, where in acting.items()},
                "gradients": sketch_gradients(dict(policy.model.named_parameters()) | policy.head),
            }
        )
    return {"kl": kl.sum(1).mean().item(), "entropy": mean(entropy).item(), "passes": passes}
