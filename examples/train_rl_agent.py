"""Train sb3-contrib's MaskablePPO on simulated calls, with the guard's action mask.

    pip install "dihana-dm[gymnasium]" sb3-contrib
    python examples/train_rl_agent.py [--steps 200000] [--calls 500]

It prints the mean cost of a call, in turns, before and after training.
"""

import argparse

from sb3_contrib import MaskablePPO

from dihana_dm import DialogManager
from dihana_dm.simulation.gymnasium_env import DialogGymEnv

EVALUATION_SEED = 100
MAX_ROLLOUT_STEPS = 2048
BATCH_SIZE = 64


def measure_cost(agent, environment, call_count):
    """Return the mean of turns plus the cost of wrong answers, over `call_count` calls."""
    total_reward = 0
    for index in range(call_count):
        options = {"episode_index": index}
        observation, info = environment.reset(seed=EVALUATION_SEED, options=options)
        terminated = False
        while not terminated:
            action, _ = agent.predict(
                observation, action_masks=info["action_mask"], deterministic=True
            )
            observation, reward, terminated, _, info = environment.step(action)
            total_reward += reward
    return -total_reward / call_count


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--steps", type=int, default=200_000)
    parser.add_argument("--calls", type=int, default=500)
    arguments = parser.parse_args()
    # Only the labels and the tracker are used, so the quickest policy to fit will do.
    manager = DialogManager(policy="nb", tracker="belief", guard=True).fit("synthetic-dihana")
    agent = MaskablePPO(
        "MlpPolicy",
        DialogGymEnv(manager),
        n_steps=max(BATCH_SIZE, min(arguments.steps, MAX_ROLLOUT_STEPS)),
        batch_size=BATCH_SIZE,
        gamma=1,
        seed=0,
    )
    environment = DialogGymEnv(manager)
    print(f"untrained: {measure_cost(agent, environment, arguments.calls):.2f}")
    agent.learn(arguments.steps)
    cost = measure_cost(agent, environment, arguments.calls)
    print(f"after {agent.num_timesteps} steps: {cost:.2f}")


if __name__ == "__main__":
    main()
