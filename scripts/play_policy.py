"""Plays a policy that snell-research saved, in Gymnasium, from its file alone.

Usage: scripts/gymnasium-python scripts/play_policy.py DIR/runs/0-0.safetensors [--episodes N] [--seed N]
"""

# These packages are in the environment of scripts/gymnasium-python, and not in the linters'.
# mypy: disable-error-code="import-not-found"

import argparse
import json
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from minigrid.minigrid_env import MiniGridEnv
from minigrid.wrappers import FlatObsWrapper
from safetensors import safe_open


class Policy:
    def __init__(self, path: str, seed: int) -> None:
        with safe_open(path, "numpy") as file:
            self.about = json.loads((file.metadata() or {}).get("snell", "{}"))
            self.layers = [
                (file.get_tensor(f"layers.{index}.weight"), file.get_tensor(f"layers.{index}.bias"))
                for index in range(len(file.keys()) // 2)
            ]
        if not self.about.get("gymnasium"):
            raise SystemExit(f"error: {path} names no Gymnasium environment")
        self.random = np.random.default_rng(seed)

    def outputs(self, x: Any) -> Any:
        if self.about["inputs"]:
            x = x[self.about["inputs"]]
        for index, (weight, bias) in enumerate(self.layers[:-1]):
            x = weight @ x + bias
            x = np.maximum(x, 0) if self.about["activation"] == "relu" else x * np.tanh(np.logaddexp(0, x))
            if self.about["dropout"]:
                rate = self.about["dropout"][index]
                x = x * (self.random.random(x.shape) >= rate) / (1 - rate)
        weight, bias = self.layers[-1]
        return weight @ x + bias

    def act(self, observation: Any, space: Any) -> Any:
        z = self.outputs(observation)
        if self.about["head"] == "gaussian":
            mean, spread = z.reshape(2, *space.shape)
            action = self.random.normal(mean, np.logaddexp(0, spread) + self.about["least_deviation"])
            bounded = space.bounded_below & space.bounded_above
            low, high = np.where(bounded, space.low, -1), np.where(bounded, space.high, 1)
            return np.clip(low + (action + 1) * (high - low) / 2, space.low, space.high).astype(space.dtype)
        choice = int(np.argmax(z + self.random.gumbel(size=z.shape)))  # A draw from softmax(z).
        if isinstance(space, spaces.Discrete):
            return choice + int(space.start)
        sizes = getattr(space, "nvec", np.full(space.shape, 2))
        action = np.reshape(np.unravel_index(choice, sizes.flatten()), space.shape)
        return (action + getattr(space, "start", 0)).astype(space.dtype)


def play(policy: Policy, environment: Any) -> float:
    observation, _ = environment.reset(seed=int(policy.random.integers(2**32)))
    total = 0.0
    for _ in range(policy.about["step_limit"]):
        action = policy.act(
            spaces.flatten(environment.observation_space, observation), environment.action_space
        )
        observation, reward, terminated, truncated, _ = environment.step(action)
        total += np.asarray(reward).item()
        if terminated or truncated:
            break
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.episodes < 2:
        parser.error("--episodes: a standard error needs at least 2")
    policy = Policy(arguments.file, arguments.seed)
    environment = gymnasium.make(**policy.about["gymnasium"])
    if isinstance(environment.unwrapped, MiniGridEnv):
        environment = FlatObsWrapper(environment)
    totals = np.array([play(policy, environment) for _ in range(arguments.episodes)])
    print(f"mean reward {totals.mean():.4f}, standard error {totals.std(ddof=1) / len(totals) ** 0.5:.4f}")


if __name__ == "__main__":
    main()
