"""Steps several copies of a Gymnasium environment for snell-research, which starts this script.

Its argument is JSON: an id, or the arguments of `gymnasium.make`. Numbers are in the machine's byte order.

Request: uint32 `is_reset` and `count`, then that many uint32 seeds, or float32 entries of actions.
Reply: int32 length and that many bytes. A negative length marks an error's text.
  The first reply is JSON, and describes the spaces. The others hold float64 CPU seconds; a float64 reward and
  end flag for each episode that was stepped; and the float32 observation of each episode that goes on.
"""

# Gymnasium and NumPy are imported late, so that a missing one is reported like any other error.
# mypy: disable-error-code="import-not-found"

import importlib
import json
import os
import signal
import struct
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any, BinaryIO

MOST_ACTIONS = 4096


class Refusal(Exception):
    """A fault that needs no traceback."""


def make(arguments: dict[str, Any]) -> Any:
    import gymnasium

    if arguments.get("id", "").startswith(("MiniGrid-", "BabyAI-")):
        importlib.import_module("minigrid")  # Registers them.
    environment = gymnasium.make(**{"disable_env_checker": True, **arguments})
    if any(base.__name__ == "MiniGridEnv" for base in type(environment.unwrapped).__mro__):
        return importlib.import_module("minigrid.wrappers").FlatObsWrapper(environment)
    return environment


def action_decoder(space: Any) -> tuple[int, Callable[[Any], Any]]:
    """The number of actions or of their dimensions, and what turns a request's entries into actions."""
    import numpy as np
    from gymnasium import spaces

    if isinstance(space, spaces.Discrete):
        start = int(space.start)
        return int(space.n), lambda entries: [int(entry) + start for entry in entries.tolist()]
    if isinstance(space, spaces.Box) and space.dtype.kind == "f":
        # A bounded dimension is stretched from [-1, 1].
        bounded = space.bounded_below & space.bounded_above
        low, high = np.where(bounded, space.low, -1), np.where(bounded, space.high, 1)
        centre, reach = low / 2 + high / 2, high / 2 - low / 2
        return low.size, lambda entries: np.clip(
            centre + reach * entries.reshape(-1, *space.shape), space.low, space.high
        ).astype(space.dtype)
    if isinstance(space, spaces.MultiDiscrete | spaces.MultiBinary):
        sizes = getattr(space, "nvec", np.full(space.shape, 2))
        if sizes.prod(dtype=float) <= MOST_ACTIONS:
            choices = np.array(list(np.ndindex(*sizes.flat))).reshape(-1, *space.shape)
            choices = (choices + getattr(space, "start", 0)).astype(space.dtype)
            return len(choices), lambda entries: choices[entries.astype(int)]
    raise Refusal(f"its actions must be real numbers, or one of at most {MOST_ACTIONS} choices, not {space}")


def serve(arguments: dict[str, Any], requests: BinaryIO, reply: Callable[[bytes], None]) -> None:
    import numpy as np
    from gymnasium import spaces

    copies = [make(arguments)]
    first, running = copies[0], []
    space = first.observation_space
    is_array = isinstance(space, spaces.Box)
    actions, decode = action_decoder(first.action_space)
    limit = first.spec.max_episode_steps or getattr(first.unwrapped, "max_steps", None)
    description = {
        "inputs": int(spaces.flatdim(space)),
        "actions": actions,
        "is_continuous": isinstance(first.action_space, spaces.Box),
        "step_limit": int(limit) if limit else None,
    }
    reply(json.dumps(description).encode())

    setup = time.process_time()  # Starting and making copies are no part of the time of playing.
    while header := requests.read(8):
        is_reset, count = struct.unpack("II", header)
        entries = np.frombuffer(requests.read(4 * count), np.uint32 if is_reset else np.float32)
        outcomes: list[float] = []
        if is_reset:
            setup -= time.process_time()
            copies += [make(arguments) for _ in range(count - len(copies))]
            setup += time.process_time()
            running = copies[:count]
            seen = [copy.reset(seed=seed)[0] for copy, seed in zip(running, entries.tolist(), strict=True)]
        else:
            stepped, running, seen = running, [], []
            for copy, action in zip(stepped, decode(entries), strict=True):
                observation, reward, terminated, truncated, _ = copy.step(action)
                outcomes += (np.asarray(reward).item(), bool(terminated or truncated))
                if not outcomes[-1]:
                    running.append(copy)
                    seen.append(observation)
        observations = np.array(
            seen if is_array else [spaces.flatten(space, each) for each in seen], np.float32
        )
        numbers = [time.process_time() - setup, *outcomes]
        reply(struct.pack(f"{len(numbers)}d", *numbers) + observations.tobytes())
    for copy in copies:
        copy.close()


def main() -> None:
    # Ctrl-C ends this process with the program, and without a traceback.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    # What an environment prints goes to standard error, and not into a reply.
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)

    def reply(content: bytes, sign: int = 1) -> None:
        replies.write(struct.pack("i", sign * len(content)) + content)
        replies.flush()

    try:
        given = json.loads(sys.argv[1])
        serve({"id": given} if isinstance(given, str) else given, sys.stdin.buffer, reply)
    except BrokenPipeError:
        os._exit(1)
    except Exception as error:
        if not isinstance(error, Refusal | ImportError) and type(error).__module__ != "gymnasium.error":
            traceback.print_exc()
        reply(f"{type(error).__name__}: {error} (in {sys.executable})".encode(), -1)


if __name__ == "__main__":
    main()
